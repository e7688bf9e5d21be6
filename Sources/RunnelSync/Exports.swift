// Its signatures are made of their types.
@_exported import RunnelDownload
@_exported import RunnelMiddleware
