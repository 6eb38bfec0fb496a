# The relay: ADDRESS:PORT[:optional]...
import asyncio, functools, itertools, os, sys

CHUNK, WINDOW = 2**16, 4
channels, ids = {}, itertools.count(1)


def send(kind, id, number=0, payload=b""):
    sys.stdout.buffer.write("{} {} {}\n".format(kind, id, number).encode() + payload)
    sys.stdout.buffer.flush()


class Channel:
    def __init__(self, id):
        self.id, self.pending, self.credit = id, asyncio.Queue(), asyncio.Semaphore(WINDOW)
        self.closed = asyncio.Future()
        channels[id] = self

    async def read(self, reader):
        while True:
            await self.credit.acquire()
            data = await reader.read(CHUNK)
            send("D" if data else "E", self.id, len(data), data)
            if not data:
                return

    async def write(self, writer):
        while True:
            data = await self.pending.get()
            if not data:
                return writer.write_eof()
            writer.write(data)
            await writer.drain()
            send("A", self.id)

    async def carry(self, reader, writer):
        writing = asyncio.ensure_future(self.write(writer))
        reading = asyncio.ensure_future(self.read(reader))
        self.closed.add_done_callback(lambda _: writing.add_done_callback(lambda _: reading.cancel()))
        await asyncio.wait([writing, reading], return_when=asyncio.FIRST_EXCEPTION)
        writing.cancel()
        reading.cancel()
        writer.close()
        self.drop()

    async def dial(self, port):
        for address in ("127.0.0.1", "::1"):
            try:
                return await self.carry(*await asyncio.open_connection(address, port))
            except OSError:
                continue
        self.drop()

    def drop(self):
        del channels[self.id]
        send("C", self.id)


async def accept(index, reader, writer):
    channel = Channel(str(next(ids)))
    send("O", channel.id, index)
    await channel.carry(reader, writer)


async def main():
    for index, place in enumerate(sys.argv[1:]):
        address, port, *optional = place.split(":")
        try:
            await asyncio.start_server(functools.partial(accept, index), address, int(port), backlog=512)
        except OSError as error:
            if not optional:
                sys.exit("cannot listen on {}: {}".format(place, os.strerror(error.errno)))
            send("U", 0, index)
    frames = asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(frames), sys.stdin)
    send("R", 0)
    while True:
        header = await frames.readline()
        if not header:
            os._exit(0)
        kind, id, number = header.decode().split()
        payload = await frames.readexactly(int(number) if kind == "D" else 0)
        channel = channels.get(id)
        if kind == "O":
            channel = Channel(id)
            channel.task = asyncio.ensure_future(channel.dial(int(number)))
        elif channel and kind == "A":
            channel.credit.release()
        elif channel:
            channel.pending.put_nowait(payload)
            if kind == "C":
                channel.closed.set_result(None)


loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
loop.run_until_complete(main())
