import CLoaded
import RunnelCore

/// The domains under which anyone can get a name, such as co.uk and github.io, from the system's libpsl.
struct PublicSuffixes: @unchecked Sendable {
    /// `nil` on a system without libpsl.
    static let system: PublicSuffixes? = PublicSuffixes()

    /// It is never changed, so any thread may read it.
    private let list: OpaquePointer
    private let isSuffix: psl_is_public_suffix_function
    private let isAcceptable: psl_is_cookie_domain_acceptable_function

    private init?() {
        guard let library = SystemLibrary("libpsl.so.5"),
            let list = library.function("psl_latest", as: psl_latest_function.self)?(nil),
            let isSuffix = library.function("psl_is_public_suffix", as: psl_is_public_suffix_function.self),
            let isAcceptable = library.function(
                "psl_is_cookie_domain_acceptable", as: psl_is_cookie_domain_acceptable_function.self)
        else { return nil }
        self.list = list
        self.isSuffix = isSuffix
        self.isAcceptable = isAcceptable
    }

    /// Whether a cookie that `host` sets for `domain` would reach sites that others own.
    func isShared(_ domain: String, above host: String) -> Bool {
        isSuffix(list, domain) != 0 || isAcceptable(list, host, domain) == 0
    }
}
