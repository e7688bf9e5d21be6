// It declares nothing public, and every module of the package uses it.
@_exported import RunnelSupport

// `Data`, `URL` and `Date` are in every signature, so importing Runnel brings them along.
#if canImport(FoundationEssentials)
@_exported import FoundationEssentials
#else
@_exported import Foundation
#endif

/// The version in the default `User-Agent` and in `runnel --version`.
package let runnelVersion: String = "0.1.0"
package let runnelVersionDate: String = "2026-12-25"
