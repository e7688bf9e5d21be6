import RunnelCore

/// The origins to which an entry of a list could not connect in all its tries. Their other entries get one try each.
final class DeadOrigins: Sendable {
    private let origins = Locked<Set<Origin>>([])

    /// Takes a failure of an entry that has never been answered, and throws it if that entry is not to try again.
    func note(_ error: any Error, of request: Request, isLast: Bool) throws {
        guard let origin = request.target.origin, case .transport(let failure) = error as? HTTPError,
            !failure.mayHaveBeenSent
        else { return noteConnection(of: request) }
        let isDead = origins.withLock { origins in
            if isLast, failure.kind != .invalidRequest { origins.insert(origin) }
            return origins.contains(origin)
        }
        if isDead { throw error }
    }

    func noteConnection(of request: Request) {
        origins.withLock { origins in
            if !origins.isEmpty, let origin = request.target.origin { origins.remove(origin) }
        }
    }
}
