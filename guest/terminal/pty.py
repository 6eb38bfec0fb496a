# Runs a command on a new terminal: TOKEN COLUMNS ROWS COMMAND...
import base64, fcntl, os, re, select, signal, struct, sys, termios

CHUNK, MOST_LAST_READS, IUTF8 = 2**16, 64, 0x4000
master, slave = os.openpty()
if len(sys.argv) == 1:
    sys.exit()
token, columns, rows, *command = sys.argv[1:]


def resize(columns, rows):
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", int(rows), int(columns), 0, 0))


def send_line(line):
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def forward():
    try:
        send_line(base64.b64encode(os.read(master, CHUNK)))
    except BlockingIOError:
        return False
    return True


def exit_as(status):
    sys.exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


def become():
    os.setpgrp()
    os.tcsetpgrp(0, os.getpid())
    for name in "INT QUIT PIPE XFSZ TSTP TTIN TTOU".split():
        signal.signal(getattr(signal, "SIG" + name), signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.stderr.write("sandpact: {}: {}\n".format(command[0], error.strerror))
    sys.exit(127)


# Stands where a shell would: a program that suspends itself waits to be brought back.
def lead_session():
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.setsid()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    for number in range(3):
        os.dup2(slave, number)
    os.close(master)
    job = os.fork() or become()
    while True:
        status = os.waitpid(job, os.WUNTRACED)[1]
        if not os.WIFSTOPPED(status):
            exit_as(status)
        os.tcsetpgrp(0, job)
        os.killpg(job, signal.SIGCONT)


def reap():
    found, status = os.waitpid(pid, os.WNOHANG)
    if found:
        all(forward() for _ in range(MOST_LAST_READS))
        exit_as(status)


settings = termios.tcgetattr(slave)
settings[0] |= IUTF8
termios.tcsetattr(slave, termios.TCSANOW, settings)
resize(columns, rows)
woken, waker = os.pipe()
for each in (master, waker):
    os.set_blocking(each, False)
signal.set_wakeup_fd(waker)
signal.signal(signal.SIGCHLD, lambda *_: None)
pid = os.fork() or lead_session()
send_line(token.encode() + b" base64")

received = keys = b""
while True:
    wanted = [master, woken] + ([0] if len(keys) < CHUNK else [])
    readable, writable, _ = select.select(wanted, [master] if keys else [], [])
    if master in readable:
        forward()
    if woken in readable:
        os.read(woken, CHUNK)
        reap()
    if 0 in readable:
        *lines, received = (received + (os.read(0, CHUNK) or sys.exit(129))).split(b"\n")
        for line in lines:
            if line.startswith(b"S"):
                resize(*line[1:].split())
            else:
                keys += re.sub(rb"\\(\d{3})", lambda code: bytes([int(code.group(1), 8)]), line[1:])
    if writable:
        try:
            keys = keys[os.write(master, keys) :]
        except BlockingIOError:
            pass
