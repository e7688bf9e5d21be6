import Glibc
import RunnelCore

@main
enum Main {
    static func main() async {
        let console: Console = Console()
        let interrupts: Interrupts = Interrupts()
        do {
            switch try Invocation(Array(CommandLine.arguments.dropFirst())) {
            case .show(let text):
                try Output().write(Array(text.utf8))
            case .run(let arguments):
                console.isSilent = arguments.has(.silent) || arguments.has(.quiet)
                let context: Context = Context(arguments: arguments, console: console, interrupts: interrupts)
                try await interrupts.run { try await arguments.command.run(context) }
            }
            exit(0)
        } catch {
            let failure: Failure = Failure(error)
            console.report(failure)
            exit(failure.exitCode.rawValue)
        }
    }
}
