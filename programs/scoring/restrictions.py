"""What a process can give up without privileges: files by Landlock, and system calls by seccomp.

Landlock guards neither modes nor times, and before Linux 6.12 it leaves signals and most sockets
open. So it is trusted only with opening, making and removing files, which every version covers.
Seccomp refuses each call that is not listed here.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import socket
import termios
from collections.abc import Iterator
from contextlib import suppress

import seccompy
from seccompy import Action, ArgCmp, CmpOp, Filter, FilterFlag
from seccompy.notify import Listener, RespFlag
from seccompy.syscalls import syscall_name, syscall_nr

_STARTS = "clone clone3 fork vfork"
_SIGNALS = "kill tkill tgkill"  # The first argument of each is its target.
_HARMLESS = """
    read readv pread64 preadv write writev pwrite64 pwritev lseek sendfile close close_range
    dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync fadvise64 getdents getdents64
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getcwd chdir fchdir umask
    brk mmap munmap mremap mprotect madvise msync mincore membarrier
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    sendto sendmsg recvfrom recvmsg shutdown getsockname getpeername getsockopt setsockopt
    execve exit exit_group wait4 waitid futex set_tid_address set_robust_list rseq arch_prctl prctl
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_sigpending
    sigaltstack restart_syscall pause alarm getitimer setitimer
    timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime
    time times gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep
    getpid getppid gettid getpgrp getpgid getuid geteuid getgid getegid getresuid getresgid
    getgroups capget getrlimit setrlimit getrusage getrandom getcpu uname sysinfo
    sched_yield sched_getaffinity sched_getparam sched_getscheduler
"""
_GUARDED_BY_LANDLOCK = """
    creat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 symlink symlinkat
"""
_IOCTLS = (termios.TCGETS, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
# Not F_SETOWN, which sends signals, nor those that lock a file.
_FCNTLS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC),
    *(fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
)
_READABLE = (
    *("/dev/zero", "/dev/random", "/dev/urandom", "/sys/devices/system/cpu"),
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo"),
)
_SOCKET_TYPE_MASK = 0xF
_CAPABILITY_VERSION = 0x20080522


def confine(folder: str, readable: list[str]) -> int:
    """Confine this process and its children for good. Return the descriptor for `answer_calls`."""
    _restrict_files(folder, readable)
    _drop_capabilities()
    rules = Filter(Action.ERRNO | errno.ENOSYS, flags=FilterFlag.NEW_LISTENER)
    for call in _numbers(_HARMLESS, _GUARDED_BY_LANDLOCK):
        rules.allow(call)
    for call in _numbers(_STARTS, _SIGNALS):
        rules.notify(call)
    for call in _numbers("setsid setpgid"):  # These seem to work, yet nothing leaves the group.
        rules.errno(call, 0)
    for name, flags in (("open", 1), ("openat", 2)):
        for call in _numbers(name):
            # Before Linux 6.2, Landlock would let the other modes truncate a file.
            rules.allow(call, args=[ArgCmp(flags, CmpOp.MASKED_EQ, 0, os.O_TRUNC)])
            for mode in (os.O_WRONLY, os.O_RDWR):
                rules.allow(call, args=[ArgCmp(flags, CmpOp.MASKED_EQ, mode, os.O_ACCMODE)])
    for request in _IOCTLS:
        rules.allow("ioctl", args={1: request})
    rules.errno("ioctl", errno.ENOTTY)
    for command in _FCNTLS:
        rules.allow("fcntl", args={1: command})
    rules.allow("seccomp")  # It can only take more away.
    rules.allow("prlimit64", args={0: 0})
    # A datagram socket could send to any address, even if it is one of a pair.
    is_stream = ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, _SOCKET_TYPE_MASK)
    rules.allow("socketpair", args=[ArgCmp(0, CmpOp.EQ, socket.AF_UNIX), is_stream])
    return _load(rules)


def count_starts() -> int:
    """Only make each new process or thread wait for `answer_calls`."""
    rules = Filter(Action.ALLOW, flags=FilterFlag.NEW_LISTENER)
    for call in _numbers(_STARTS):
        rules.notify(call)
    return _load(rules)


def answer_calls(descriptor: int, starts: int) -> None:
    """Allow so many new processes and threads, and signals among them.

    RLIMIT_NPROC would not do: it exempts root, and counts the user's other processes.
    """
    listener = Listener(descriptor)
    while True:
        with suppress(OSError):  # The caller has ended, or was interrupted.
            call = listener.recv()
            if syscall_name(call.nr) in _SIGNALS.split():
                error = _error_for_signal(ctypes.c_int(call.args[0]).value)
            else:
                starts -= 1
                error = errno.EAGAIN if starts < 0 else 0
            flags = RespFlag.NONE if error else RespFlag.CONTINUE
            listener.respond(call.id, error=error, flags=flags)


def _error_for_signal(target: int) -> int:
    try:
        is_programs = target > 0 and os.getpgid(target) == os.getpgrp()
    except ProcessLookupError:
        return errno.ESRCH
    return 0 if is_programs and not os.path.exists(f"/proc/self/task/{target}") else errno.EPERM


def _restrict_files(folder: str, readable: list[str]) -> None:
    from landlockpy import AccessFS, AccessNet, Ruleset, supported

    if not supported():
        raise OSError("this kernel or container does not offer it")
    read = AccessFS.READ_FILE | AccessFS.EXECUTE
    write = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    with Ruleset(handled_net=AccessNet.NONE) as ruleset:
        for path in filter(os.path.exists, [*readable, *_READABLE]):
            ruleset.allow_path(path, read | AccessFS.READ_DIR if os.path.isdir(path) else read)
        for path in (os.devnull, "/proc/self/fd/1"):
            ruleset.allow_path(path, read | write)
        ruleset.allow_path(folder, ~AccessFS.NONE)
        ruleset.restrict()


def _drop_capabilities() -> None:
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")


def _load(rules: Filter) -> int:
    # This flag came with Linux 5.7. RespFlag.CONTINUE, from 5.5, cannot be probed.
    if not seccompy.flag_supported(FilterFlag.TSYNC_ESRCH):
        raise OSError("this kernel's seccomp is too old")
    listener = rules.load()
    assert listener is not None
    return os.dup(listener.fileno())


def _numbers(*lists: str) -> Iterator[int]:
    for name in " ".join(lists).split():
        with suppress(ValueError):  # ARM has only the newer form of many calls.
            yield syscall_nr(name)
