#if canImport(Security)
import RunnelCore
import Security

/// Keeps a token in the Keychain. Updates are exclusive within this process only.
public final class KeychainTokenStore: TokenStore {
    private let service: String
    private let account: String
    private let updates: TurnTaker = TurnTaker()

    /// Makes a store for one generic password item.
    public init(service: String, account: String) {
        self.service = service
        self.account = account
    }

    /// The token in the Keychain, if there is one.
    public func load() throws -> Token? {
        var found: CFTypeRef?
        let status: OSStatus = SecItemCopyMatching(item(adding: [kSecReturnData: true]), &found)
        guard status != errSecItemNotFound else { return nil }
        try check(status, .unreadable)
        return try (found as? Data).map { try JSONDecoder().decode(TokenRecord.self, from: $0).token }
    }

    /// Replaces the token, after any earlier update.
    @discardableResult
    public func update(_ change: @escaping @Sendable (Token?) async throws -> Token?) async throws -> Token? {
        try await updates.run { [self] in
            let changed: Token? = try await change(load())
            try write(changed)
            return changed
        }
    }

    private func write(_ token: Token?) throws {
        guard let token else {
            let status: OSStatus = SecItemDelete(item())
            return try check(status == errSecItemNotFound ? errSecSuccess : status, .unwritable)
        }
        let values: [CFString: Any] = [
            kSecValueData: try JSONEncoder().encode(TokenRecord(token)),
            kSecAttrAccessible: kSecAttrAccessibleAfterFirstUnlockThisDeviceOnly,
        ]
        let status: OSStatus = SecItemUpdate(item(), values as CFDictionary)
        try check(status == errSecItemNotFound ? SecItemAdd(item(adding: values), nil) : status, .unwritable)
    }

    private func item(adding extra: [CFString: Any] = [:]) -> CFDictionary {
        let identity: [CFString: Any] = [
            kSecClass: kSecClassGenericPassword, kSecAttrService: service, kSecAttrAccount: account,
        ]
        return identity.merging(extra) { $1 } as CFDictionary
    }

    private func check(_ status: OSStatus, _ kind: FileError.Kind) throws {
        if status != errSecSuccess {
            throw FileError(kind, "the Keychain item \(service)", because: "the status was \(status)")
        }
    }
}
#endif
