// Its signatures are made of these modules' types.
@_exported import RunnelCore
@_exported import RunnelWebSocket
