#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

/// A shared library that is loaded when first needed, so that neither building nor starting depends on it.
/// `CLoaded` declares the types of its functions. It stays loaded for the life of the process.
package struct SystemLibrary {
    private let handle: UnsafeMutableRawPointer

    /// Returns `nil` if the system lacks the library. `name` has the ABI's version, as in "libpsl.so.5".
    package init?(_ name: String) {
        guard let handle = dlopen(name, RTLD_NOW | RTLD_LOCAL) else { return nil }
        self.handle = handle
    }

    package struct MissingFunction: Error {}

    /// The function that the result's type describes, for a caller that needs many.
    package func require<Pointer>(_ name: String) throws -> Pointer {
        guard let function = function(name, as: Pointer.self) else { throw MissingFunction() }
        return function
    }

    /// Returns `nil` if this version of the library lacks the function.
    package func function<Pointer>(_ name: String, as type: Pointer.Type) -> Pointer? {
        dlsym(handle, name).map { unsafeBitCast($0, to: type) }
    }
}
