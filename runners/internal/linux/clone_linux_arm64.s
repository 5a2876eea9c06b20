#include "textflag.h"

#define SYS_clone 220

// func cloneChild(flags, stack uintptr, pidfd *int32, l *launch) int
TEXT ·cloneChild(SB), NOSPLIT, $8-40
	MOVD flags+0(FP), R0
	MOVD stack+8(FP), R1
	MOVD pidfd+16(FP), R2
	MOVD l+24(FP), R9
	MOVD $SYS_clone, R8
	SVC
	CBZ  R0, child
	MOVD R0, ret+32(FP)
	RET

child:
	MOVD R9, 8(RSP)
	CALL ·runChild(SB)
	UNDEF
