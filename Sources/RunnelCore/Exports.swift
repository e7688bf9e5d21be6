// Every module uses it, and `FileError` is one of the errors that a call throws.
@_exported import RunnelFiles

/// The version in the default `User-Agent` and in `runnel --version`.
package let runnelVersion: String = "0.2.0"
package let runnelVersionDate: String = "2026-12-31"
