#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// A value behind a pthread mutex, which Thread Sanitizer understands and every supported OS has.
/// It is inlinable because unspecialised generics cost more than the lock does.
@usableFromInline
package final class Locked<Value>: @unchecked Sendable {
    @usableFromInline let mutex: UnsafeMutablePointer<pthread_mutex_t> = .allocate(capacity: 1)
    // The mutex makes access exclusive already.
    @usableFromInline @exclusivity(unchecked) var value: Value

    package init(_ value: Value) {
        self.value = value
        pthread_mutex_init(mutex, nil)
    }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    /// A copy of the value as it is now.
    @inlinable package var current: Value { withLock { $0 } }

    @inlinable
    package func withLock<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
        pthread_mutex_lock(mutex)
        defer { pthread_mutex_unlock(mutex) }
        return try body(&value)
    }

    /// Stores `newValue` and returns what was there, so that the old value is released outside the lock.
    @discardableResult
    @inlinable
    package func replace(with newValue: Value) -> Value {
        withLock { value in
            defer { value = newValue }
            return value
        }
    }
}

extension Optional {
    /// Moves the value out, leaving `nil`.
    @inlinable
    package mutating func moveOut() -> Wrapped? {
        defer { self = nil }
        return self
    }
}
