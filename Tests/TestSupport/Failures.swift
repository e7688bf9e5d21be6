import RunnelCore

/// What `work` throws; `nil` if it succeeds.
package func thrown<Value>(_ work: () async throws -> Value) async -> (any Error)? {
    do {
        _ = try await work()
        return nil
    } catch {
        return error
    }
}

extension Error {
    package var transport: TransportFailure? {
        guard case .transport(let failure) = self as? HTTPError else { return nil }
        return failure
    }

    package var server: ServerFailure? {
        guard case .server(let failure) = self as? HTTPError else { return nil }
        return failure
    }

    package var decoding: DecodingFailure? {
        guard case .decoding(let failure) = self as? HTTPError else { return nil }
        return failure
    }

    package var kind: TransportFailure.Kind? { transport?.kind }
    package var file: FileError? { self as? FileError }
    package var text: String { "\(self)" }
}
