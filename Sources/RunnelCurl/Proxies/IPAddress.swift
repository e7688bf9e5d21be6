import Glibc
import RunnelCore

/// An IPv4 address, or an IPv6 address with or without its brackets and zone.
package struct IPAddress {
    /// Four or sixteen of them.
    let bytes: [UInt8]

    package init?(_ text: String) {
        let bare = text.filter { $0 != "[" && $0 != "]" }.cut(at: "%").before
        var bytes = [UInt8](repeating: 0, count: 16)
        if inet_pton(AF_INET, bare, &bytes) == 1 {
            bytes.removeLast(12)
        } else if inet_pton(AF_INET6, bare, &bytes) != 1 {
            return nil
        }
        self.bytes = bytes
    }

    package var isLoopback: Bool { bytes.count == 4 ? bytes[0] == 127 : bytes == repeatElement(0, count: 15) + [1] }
}
