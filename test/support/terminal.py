# Runs COMMAND... on a real pseudo-terminal of 100 by 30, whose screen goes to stdout.
# Each line of stdin is an order in JSON. At the end, stderr says what the command left behind.
import fcntl, json, os, queue, select, struct, subprocess, sys, termios, threading, tty

master, slave = os.openpty()
typed = queue.Queue()


def resize(columns, rows):
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


def lead():
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def type_keys():
    while True:
        os.write(master, typed.get())


resize(100, 30)
before = termios.tcgetattr(slave)
child = subprocess.Popen(sys.argv[1:], stdin=slave, stdout=slave, stderr=slave, preexec_fn=lead)
threading.Thread(target=type_keys, daemon=True).start()
orders, is_open = b"", True
while is_open:
    has_ended = child.poll() is not None
    ready = select.select([0, master], [], [], 0.05)[0]
    if master in ready:
        os.write(1, os.read(master, 2**16))
    elif has_ended:
        break
    if 0 in ready:
        *lines, orders = (orders + (os.read(0, 2**16) or sys.exit(child.terminate()))).split(b"\n")
        for order, *values in map(json.loads, lines):
            if order == "type":
                typed.put(bytes.fromhex(values[0]))
            elif order == "resize":
                resize(*values)
            elif order == "signal":
                child.send_signal(values[0])
            else:
                os.close(master)
                is_open = False

left = {"code": child.wait()}
if is_open:
    left["isRestored"] = termios.tcgetattr(slave) == before
    tty.setcbreak(slave, termios.TCSANOW)
    left["unread"] = os.read(slave, 4096).decode() if select.select([slave], [], [], 0.1)[0] else ""
json.dump(left, sys.stderr)
