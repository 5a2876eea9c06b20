#include "textflag.h"

// write(relayFD, info, 24). The kernel passes info as the second argument too.
TEXT relay<>(SB), NOSPLIT|NOFRAME, $0
	MOVD ·relayFD(SB), R0
	MOVD $24, R2
	MOVD $64, R8
	SVC
	RET

GLOBL ·relayHandler(SB), RODATA, $8
DATA ·relayHandler(SB)/8, $relay<>(SB)
