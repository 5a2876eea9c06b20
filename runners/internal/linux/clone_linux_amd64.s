#include "textflag.h"

#define SYS_clone 56

// func cloneChild(flags, stack uintptr, pidfd *int32, l *launch) int
TEXT ·cloneChild(SB), NOSPLIT, $8-40
	MOVQ  flags+0(FP), DI
	MOVQ  stack+8(FP), SI
	MOVQ  pidfd+16(FP), DX
	MOVQ  l+24(FP), BX
	MOVL  $SYS_clone, AX
	SYSCALL
	TESTQ AX, AX
	JEQ   child
	MOVQ  AX, ret+32(FP)
	RET

child:
	MOVQ BX, (SP)
	CALL ·runChild(SB)
	INT  $3
