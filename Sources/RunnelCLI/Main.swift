import CLinux
import Glibc
import RunnelKit

@main
enum Main {
    /// It is not `async`, since handing the main thread to the runtime, and coming back to its actor, slows each start.
    /// So nothing serves `MainActor` or the main queue, and the command must not use them.
    static func main() {
        tuneAllocator()
        let console = Console()
        let interrupts = Interrupts(console: console)
        do {
            switch try Invocation(words()) {
            case .show(let text):
                try Output().write(Array(text.utf8))
                end(with: .success)
            case .run(let arguments):
                try interrupts.start(limit: arguments.commandTimeLimit)
                console.isSilent = arguments.has(.silent) || arguments.has(.quiet)
                let context = Context(arguments: arguments, console: console, interrupts: interrupts)
                Task.detached { await run(context) }
                CurlTransport.warmUp()
                while true { pause() }
            }
        } catch {
            fail(with: error, on: console)
        }
    }

    private static func run(_ context: Context) async {
        do {
            try await context.interrupts.run { try await context.arguments.command.run(context) }
            end(with: .success)
        } catch {
            fail(with: error, on: context.console)
        }
    }

    private static func fail(with error: any Error, on console: Console) -> Never {
        let failure = Failure(error)
        console.report(failure)
        end(with: failure.exitCode)
    }

    /// All output has been written. The exit handlers of the TLS libraries would only free memory, which takes a while.
    private static func end(with code: ExitCode) -> Never { _exit(code.rawValue) }

    private static func tuneAllocator() {
        // By default glibc gives each freed chunk of a transfer back to the system, and the next one is faulted in anew.
        mallopt(M_MMAP_THRESHOLD, 4 << 20)
        mallopt(M_TRIM_THRESHOLD, 8 << 20)
        // Each arena reserves 64 MiB of address space, which under `ulimit -v` leaves none for the threads' stacks.
        var space = rlimit()
        if getrlimit(Int32(RLIMIT_AS.rawValue), &space) == 0, space.rlim_cur < 4 << 30 { mallopt(M_ARENA_MAX, 1) }
    }

    /// `CommandLine.arguments` would replace bytes that are not UTF-8 without a word. In a URL they can be escaped.
    private static func words() throws -> [String] {
        try (0..<Int(CommandLine.argc)).dropFirst().compactMap { CommandLine.unsafeArgv[$0] }.enumerated().map {
            index, word in
            if let text = String(validatingCString: word) { return text }
            let escaped = PercentEncoding.encode(UnsafeRawBufferPointer(start: word, count: strlen(word))) {
                $0 < 0x80
            }
            guard Target(escaped).origin != nil else {
                throw Failure.usage("Argument \(index + 1) is not UTF-8; --data-binary @FILE sends any bytes.")
            }
            return escaped
        }
    }
}
