#if FUZZING
import Dispatch
import Glibc
import RunnelCore

private let environment: [String: String] = ProcessInfo.processInfo.environment
private let target: FuzzTarget? = FuzzTarget.all.first { $0.description == environment["FUZZ_TARGET"] }

/// Writes the target's seeds into the corpus. Without a target, it lists them all.
@_cdecl("LLVMFuzzerInitialize")
public func prepare() -> Int32 {
    guard let target, let corpus = environment["FUZZ_CORPUS"] else {
        print(FuzzTarget.all.map(\.description).joined(separator: " "))
        exit(0)
    }
    for (index, seed) in target.seeds.enumerated() { try? File("\(corpus)/seed-\(index)", .replace).write(seed) }
    return 0
}

/// Gives the target one input. A broken rule is a crash, which libFuzzer keeps.
@_cdecl("LLVMFuzzerTestOneInput")
public func check(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    let bytes: [UInt8] = Array(UnsafeBufferPointer(start: start, count: count))
    let done: DispatchSemaphore = DispatchSemaphore(value: 0)
    Task.detached {
        do { try await target?.check(bytes) } catch { fatalError("\(error)") }
        done.signal()
    }
    done.wait()
    return 0
}
#endif
