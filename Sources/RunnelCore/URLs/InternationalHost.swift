import CLoaded

/// Host names that are not ASCII, in the form that DNS and HTTP take (UTS 46).
package enum InternationalHost {
    /// `authority` with its host in Punycode, if it is not ASCII. One that cannot be converted stays, and is not valid.
    package static func encoding(_ authority: String) -> String {
        guard authority.utf8.contains(where: { $0 >= 0x80 || $0 == UInt8(ascii: "%") }) else { return authority }
        let (host, port) = authority.cut(at: ":")
        // A redirect's host arrives percent-encoded.
        let bytes = PercentEncoding.decode(host)
        guard bytes.contains(where: { $0 >= 0x80 }), bytes.allSatisfy({ $0 >= 0x80 || $0.isUnreserved }) else {
            return authority
        }
        // A full-width slash becomes a real one, which would end the host.
        guard let encoded = encode(String(utf8: bytes)), encoded.utf8.allSatisfy(\.isUnreserved) else {
            return authority
        }
        return encoded + (port.map { ":" + $0 } ?? "")
    }

    #if os(Linux)
    private static func encode(_ name: String) -> String? {
        guard let library = SystemLibrary("libidn2.so.0"),
            let convert = library.function("idn2_to_ascii_8z", as: idn2_to_ascii_8z_function.self),
            let free = library.function("idn2_free", as: idn2_free_function.self)
        else { return nil }
        // As in curl. Only the older rules allow emoji, but they would turn ß into ss, which is another name.
        for rules in [IDN2_NONTRANSITIONAL, IDN2_TRANSITIONAL] {
            var ascii: UnsafeMutablePointer<CChar>?
            guard convert(name, &ascii, rules | IDN2_NFC_INPUT) == IDN2_OK, let ascii else { continue }
            defer { free(ascii) }
            return String(cString: ascii)
        }
        return nil
    }
    #else
    private static func encode(_ name: String) -> String? { URL(string: "http://" + name)?.host(percentEncoded: true) }
    #endif
}
