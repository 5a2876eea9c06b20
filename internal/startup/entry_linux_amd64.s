#include "go_asm.h"
#include "textflag.h"

#define SYS_rt_sigaction 13
#define SYS_rt_sigprocmask 14
#define SYS_fcntl 72
#define F_GETFD 1

// The kernel starts the process here. This fills in Inherited, and goes on to Go's
// own entry point with the stack as it was.
TEXT sandwitness_entry(SB), NOSPLIT|NOFRAME, $0
	LEAQ ·Inherited(SB), BX
	MOVQ $const_signalSetSize, R10

	// rt_sigprocmask(0, NULL, &Inherited.Blocked, 8)
	XORL DI, DI
	XORL SI, SI
	LEAQ State_Blocked(BX), DX
	MOVL $SYS_rt_sigprocmask, AX
	SYSCALL

	// rt_sigaction(DI, NULL, &scratch, 8), from the last signal down
	LEAQ ·scratch(SB), DX
	MOVL $const_lastSignal, DI

signal:
	MOVL $SYS_rt_sigaction, AX
	SYSCALL
	SHLQ $1, State_Ignored(BX)
	CMPQ sigaction_handler(DX), $const_ignore
	JNE  nextSignal
	ORQ  $1, State_Ignored(BX)

nextSignal:
	DECL DI
	JNE  signal

	// fcntl(DI, F_GETFD), from stderr down
	MOVL $2, DI
	MOVL $F_GETFD, SI

descriptor:
	MOVL $SYS_fcntl, AX
	SYSCALL
	SHLQ $1, State_Closed(BX)
	CMPQ AX, $-const_badDescriptor
	JNE  nextDescriptor
	ORQ  $1, State_Closed(BX)

nextDescriptor:
	DECL DI
	JGE  descriptor

	MOVB $1, ·recorded(SB)
	JMP  _rt0_amd64_linux(SB)
