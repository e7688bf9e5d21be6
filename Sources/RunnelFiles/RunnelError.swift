/// An error of Runnel's. Its description names the cause, and has no secret in it.
public protocol RunnelError: LocalizedError, CustomStringConvertible {}

extension RunnelError {
    /// The same as `description`.
    public var errorDescription: String? { description }
}
