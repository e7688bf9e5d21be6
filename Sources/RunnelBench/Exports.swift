// Its signatures are made of the core's types.
@_exported import RunnelCore

@_exported import struct RunnelQuery.ExpressionError
@_exported import struct RunnelQuery.JSONView
