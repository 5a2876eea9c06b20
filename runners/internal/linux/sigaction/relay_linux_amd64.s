#include "textflag.h"

// write(relayFD, info, 24). The kernel passes info as the second argument too.
TEXT relay<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·relayFD(SB), DI
	MOVQ $24, DX
	MOVQ $1, AX
	SYSCALL
	RET

GLOBL ·relayHandler(SB), RODATA, $8
DATA ·relayHandler(SB)/8, $relay<>(SB)
