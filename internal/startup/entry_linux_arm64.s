#include "go_asm.h"
#include "textflag.h"

#define SYS_fcntl 25
#define SYS_rt_sigaction 134
#define SYS_rt_sigprocmask 135
#define F_GETFD 1

// The kernel starts the process here. This fills in Inherited, and goes on to Go's
// own entry point with the stack as it was.
TEXT sandwitness_entry(SB), NOSPLIT|NOFRAME, $0
	MOVD $·Inherited(SB), R9
	MOVD $const_signalSetSize, R3

	// rt_sigprocmask(0, NULL, &Inherited.Blocked, 8)
	MOVD ZR, R0
	MOVD ZR, R1
	ADD  $State_Blocked, R9, R2
	MOVD $SYS_rt_sigprocmask, R8
	SVC

	// rt_sigaction(R10, NULL, &scratch, 8), from the last signal down
	MOVD $·scratch(SB), R2
	MOVD $SYS_rt_sigaction, R8
	MOVD $const_lastSignal, R10
	MOVD ZR, R11

signal:
	MOVD R10, R0
	SVC
	MOVD sigaction_handler(R2), R0
	CMP  $const_ignore, R0
	CSET EQ, R0
	ORR  R11<<1, R0, R11
	SUBS $1, R10
	BNE  signal
	MOVD R11, State_Ignored(R9)

	// fcntl(R10, F_GETFD), from stderr down
	MOVD $F_GETFD, R1
	MOVD $SYS_fcntl, R8
	MOVD $2, R10
	MOVD ZR, R11

descriptor:
	MOVD R10, R0
	SVC
	CMN  $const_badDescriptor, R0
	CSET EQ, R0
	ORR  R11<<1, R0, R11
	SUBS $1, R10
	BGE  descriptor
	MOVD R11, State_Closed(R9)

	MOVD $1, R0
	MOVB R0, ·recorded(SB)
	JMP  _rt0_arm64_linux(SB)
