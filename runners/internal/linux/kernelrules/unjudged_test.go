//go:build linux

package kernelrules

// unjudged are the system calls that every policy lets through, each group with
// its reason. Before adding one, ask whether it can reach a file, an address or a
// process that a policy denies. If it can, govern it in package calls or shut it.
var unjudged = [...]struct{ reason, names string }{
	{"it uses a descriptor, for no more than was judged when that was opened", `
		read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek
		sendfile splice tee vmsplice copy_file_range ftruncate fallocate flock
		fsync fdatasync sync_file_range syncfs fadvise64 readahead cachestat fstat fstatfs getdents getdents64
		io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents`},
	{"it sets where paths start or how files are made, and each later call is judged by its real path", `
		fchdir getcwd umask`},
	{"it uses a socket, whose address was judged when it was bound, connected or made to listen", `
		accept accept4 recvfrom recvmsg recvmmsg shutdown getsockname getpeername getsockopt`},
	{"it makes, copies, closes or waits on a descriptor, and names no file", `
		close close_range dup dup2 dup3 pipe pipe2 eventfd eventfd2 signalfd signalfd4
		timerfd_create timerfd_settime timerfd_gettime inotify_init inotify_init1 inotify_rm_watch
		poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
		landlock_create_ruleset`},
	{"it works on the caller's memory, where a file is mapped only as its descriptor allows; secret memory cannot be executed", `
		brk munmap mremap mprotect madvise msync mincore mseal remap_file_pages map_shadow_stack shmdt
		mlock mlock2 munlock mlockall munlockall pkey_alloc pkey_free pkey_mprotect membarrier
		mbind get_mempolicy set_mempolicy set_mempolicy_home_node userfaultfd memfd_secret`},
	{"it works on the caller's threads", `
		futex futex_wait futex_waitv futex_wake futex_requeue set_robust_list set_tid_address rseq rseq_slice_yield
		arch_prctl modify_ldt get_thread_area set_thread_area personality sched_yield restart_syscall exit exit_group`},
	{"it handles or times the caller's own signals", `
		rt_sigaction rt_sigprocmask rt_sigpending rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack pause
		alarm getitimer setitimer nanosleep clock_nanosleep
		timer_create timer_settime timer_gettime timer_getoverrun timer_delete`},
	{"it works on the caller and its children; a signal to a group is judged for each member", `
		wait4 waitid setsid setpgid`},
	{"it tells of the caller or the machine", `
		getpid getppid gettid getuid geteuid getresuid getgid getegid getresgid getgroups getpgrp getrlimit getrusage times
		getcpu getrandom time gettimeofday clock_gettime clock_getres uname sysinfo sysfs ustat
		sched_get_priority_max sched_get_priority_min lsm_get_self_attr lsm_list_modules`},
	{"it needs leave to trace the other process, which Landlock gives only inside the sandbox", `
		ptrace process_vm_readv process_vm_writev process_madvise kcmp get_robust_list move_pages migrate_pages`},
	{"it names another process, but cannot signal it or read its memory; policies govern nothing else of a process", `
		pidfd_open process_mrelease getpgid getsid capget getpriority setpriority ioprio_get ioprio_set
		sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam sched_setparam
		sched_getscheduler sched_setscheduler sched_rr_get_interval`},
	{"it acts on the whole machine, and on no file, address or process", `
		sync settimeofday clock_settime adjtimex clock_adjtime`},
	{"it works only from a probe that the kernel has planted", `
		uprobe uretprobe`},
	{"no kernel that has Landlock implements it", `
		_sysctl afs_syscall arch_specific_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg putpmsg
		lookup_dcookie nfsservctl query_module security tuxcall vserver`},
	{"a memory file has no path, and is refused when it is executed", `
		memfd_create`},
	{"it uses a message queue that was open before the policy was applied", `
		mq_timedsend mq_timedreceive mq_notify mq_getsetattr`},
}
