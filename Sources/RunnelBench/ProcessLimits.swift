import RunnelCore

#if canImport(Glibc)
import Glibc
#else
import Darwin
#endif

enum ProcessLimits {
    #if canImport(Glibc)
    private static let descriptorResource: Int32 = Int32(RLIMIT_NOFILE.rawValue)
    private static let ownUsage: Int32 = RUSAGE_SELF.rawValue
    #else
    private static let descriptorResource: Int32 = RLIMIT_NOFILE
    private static let ownUsage: Int32 = RUSAGE_SELF
    #endif

    /// The processor time that this process has had.
    static var processorSeconds: Double {
        var usage: rusage = rusage()
        getrusage(ownUsage, &usage)
        return [usage.ru_utime, usage.ru_stime].reduce(0) { $0 + Double($1.tv_sec) + Double($1.tv_usec) / 1e6 }
    }

    /// Raises the limit on descriptors if `connections` need it. A look-up takes two more while it runs.
    static func allowDescriptors(_ connections: Int) throws {
        var limit: rlimit = rlimit()
        let needed: rlim_t = rlim_t(connections) + 64
        guard getrlimit(descriptorResource, &limit) == 0, limit.rlim_cur / 3 < needed else { return }
        guard needed <= limit.rlim_max else {
            throw HTTPError.invalidRequest(
                "\(connections) connections need more than the \(limit.rlim_max) descriptors that this process may have."
            )
        }
        limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max / 3, needed) * 3, needed)
        setrlimit(descriptorResource, &limit)
    }
}
