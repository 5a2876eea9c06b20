#include "textflag.h"

#define SYS_close 3
#define SYS_socketpair 53
#define SYS_clone 56
#define AF_UNIX 1
#define SOCK_STREAM_CLOEXEC 0x80001
#define SIGCHLD 17

// "--enforc", as one word
#define ENFORCE_FLAG 0x63726f666e652d2d

// The kernel starts the process here, with argc and then argv on the stack. This forks
// a Twin if one is likely to be wanted, and both processes go on to the usual entry point.
TEXT sandwitness_twin_entry(SB), NOSPLIT|NOFRAME, $0
	MOVQ SP, BX
	MOVQ (BX), CX
	CMPQ CX, $3
	JLT  done
	MOVQ 16(BX), AX
	CMPB (AX), $'-'
	JNE  done

	// A word can be read at even the shortest argument, as the kernel puts more above them.
	MOVQ $ENFORCE_FLAG, DX

argument:
	MOVQ (BX)(CX*8), AX
	CMPQ (AX), DX
	JEQ  done
	DECQ CX
	JNE  argument

	// socketpair(AF_UNIX, SOCK_STREAM|SOCK_CLOEXEC, 0, &twinSockets)
	MOVL  $AF_UNIX, DI
	MOVL  $SOCK_STREAM_CLOEXEC, SI
	XORL  DX, DX
	LEAQ  ·twinSockets(SB), R10
	MOVL  $SYS_socketpair, AX
	SYSCALL
	TESTQ AX, AX
	JNE   done

	// It must not take the number of a closed standard stream.
	CMPL ·twinSockets(SB), $2
	JLE  undo

	// clone(SIGCHLD, NULL)
	MOVL  $SIGCHLD, DI
	XORL  SI, SI
	MOVL  $SYS_clone, AX
	SYSCALL
	TESTQ AX, AX
	JLT   undo
	MOVQ  AX, ·twinPID(SB)
	MOVB  $1, ·hasTwin(SB)
	JMP   done

undo:
	MOVL ·twinSockets(SB), DI
	MOVL $SYS_close, AX
	SYSCALL
	MOVL ·twinSockets+4(SB), DI
	MOVL $SYS_close, AX
	SYSCALL

done:
	JMP sandwitness_entry(SB)
