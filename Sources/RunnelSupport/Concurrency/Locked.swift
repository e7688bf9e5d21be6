#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// A value behind a pthread mutex, which Thread Sanitizer understands and every supported OS has.
/// It is inlinable because unspecialised generics cost more than the lock does.
@usableFromInline
package struct Locked<Value>: @unchecked Sendable {
    /// The mutex and the value share one allocation, in which the mutex has the fixed address that it needs.
    @usableFromInline
    final class Storage: ManagedBuffer<pthread_mutex_t, Value> {
        @inlinable
        deinit {
            withUnsafeMutablePointers { mutex, value in
                pthread_mutex_destroy(mutex)
                value.deinitialize(count: 1)
            }
        }
    }

    /// Copies share it.
    @usableFromInline package let storage: ManagedBuffer<pthread_mutex_t, Value>

    @inlinable
    package init(_ value: Value) {
        storage = Storage.create(minimumCapacity: 1) { _ in pthread_mutex_t() }
        storage.withUnsafeMutablePointers { mutex, place in
            pthread_mutex_init(mutex, nil)
            place.initialize(to: value)
        }
    }

    /// A copy of the value as it is now.
    @inlinable package var current: Value { withLock { $0 } }

    @inlinable
    package func withLock<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
        try storage.withUnsafeMutablePointers { mutex, value in
            pthread_mutex_lock(mutex)
            defer { pthread_mutex_unlock(mutex) }
            return try body(&value.pointee)
        }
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
