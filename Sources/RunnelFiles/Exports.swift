@_exported import RunnelSupport

// `Data`, `URL` and `Date` are in every signature, so importing Runnel brings them along.
#if canImport(FoundationEssentials)
@_exported import FoundationEssentials
#else
@_exported import Foundation
#endif
