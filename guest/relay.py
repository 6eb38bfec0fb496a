# Leads a loopback port to a unix socket: SOCKET PORT
import asyncio, sys
async def copy(reader, writer):
    while True:
        data = await reader.read(65536)
        if not data: return writer.write_eof()
        writer.write(data)
        await writer.drain()
async def serve(from_client, client):
    try:
        from_proxy, proxy = await asyncio.open_unix_connection(sys.argv[1])
        await asyncio.gather(copy(from_client, proxy), copy(from_proxy, client), return_exceptions=True)
        proxy.close()
    finally:
        client.close()
loop = asyncio.new_event_loop()
asyncio.set_event_loop(loop)
loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", int(sys.argv[2])))
loop.run_forever()
