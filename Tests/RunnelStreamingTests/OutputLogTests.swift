import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// A position's output, through rotations, crashes and other programs' lines.
struct OutputLogTests {
    private static let lockName: String = "state.runnel-lock"

    private let scratch: Scratch
    /// It never moves, so nothing is saved in the background.
    private let clock = ManualClock()

    init() throws { scratch = try Scratch() }

    private func open() throws -> StreamPosition {
        try StreamPosition(path: scratch["state"], output: scratch["log"], clock: clock)
    }

    private func run(_ words: String) async throws {
        let position = try open()
        try await position.log(words)
        try position.close()
    }

    private func appendAsAnotherProgram(_ text: String) throws { try File(scratch["log"], .append).write(Data(text)) }

    /// Leaves the files as they are now. A power cut also loses the draft in the lock file, which is never synced.
    private func crash(_ position: StreamPosition, losingPower: Bool = false) throws {
        let names = losingPower ? ["state"] : ["state", Self.lockName]
        let contents = try names.map(scratch.data)
        try position.close()
        for (name, data) in zip(names, contents) { try scratch.write(name, data) }
    }

    /// A power cut, after which the log has "a" and then `left`.
    private func losePower(leaving left: String) async throws {
        let position = try open()
        try await position.log("a")
        try await position.save()
        try crash(position, losingPower: true)
        try appendAsAnotherProgram(left)
    }

    @Test func theNextWriteFollowsEachKindOfRotation() async throws {
        let position = try open()
        try await position.log("a")
        try File.move(scratch["log"], to: scratch["log.1"])
        try await position.log("b")
        try File.move(scratch["log"], to: scratch["log.2"])
        try scratch.write("log", "created\n")
        try await position.log("c")
        #expect(try ["log.1", "log.2", "log"].map(scratch.text) == ["a\n", "b\n", "created\nc\n"])
        try File.remove(scratch["log"])
        try await position.log("d")
        try scratch.write("log", "")
        try await position.log("e")
        try crash(position, losingPower: true)

        #expect(try open().lastEventID == "d")
        try await run("e f")
        #expect(try scratch.text("log") == "e\nf\n")
    }

    @Test(arguments: [false, true])
    func aKillRepeatsNothing(isRotated: Bool) async throws {
        let position = try open()
        try await position.log("a b")
        try crash(position)
        if isRotated { try File.move(scratch["log"], to: scratch["log.1"]) }
        try appendAsAnotherProgram("note\n")
        #expect(try open().lastEventID == "b")
        try await run("b c")
        #expect(try scratch.text("log") == (isRotated ? "" : "a\nb\n") + "note\nc\n")
    }

    /// `left` is what the log has of the write, and what another program has added since.
    @Test(arguments: [
        ("", "sea\n"), ("se", "sea\n"), ("sea\n", "sea\n"), ("note\n", "note\nsea\n"),
        ("note\nsea\nnote\n", "note\nsea\nnote\n"),
        ("note\ns", "note\nsea\n"), ("no ending", "no ending\nsea\n"),
    ])
    func aWriteThatAKillHasInterruptedIsFinished(left: String, result: String) async throws {
        let position = try open()
        try await position.log("a sea")
        try crash(position)
        // The last field of the draft's header says that the write has ended.
        var draft = try scratch.data(Self.lockName)
        draft.replaceSubrange(24..<32, with: repeatElement(0xFF, count: 8))
        try scratch.write(Self.lockName, draft)
        try scratch.write("log", "a\n" + left)
        try await run("d")
        #expect(try scratch.text("log") == "a\n" + result + "d\n")
    }

    @Test(arguments: [
        ("b\nsea\n", "b\nsea\nd\n"), ("b\nse", "b\nsea\nd\n"), ("", "b\nsea\nd\n"),
        ("b\nnote\n", "b\nnote\nsea\nd\n"), ("note\nb\nnote\nsea\n", "note\nb\nnote\nsea\nd\n"),
        ("b\nno ending", "b\nno ending\nsea\nd\n"), ("season\n", "season\nb\nsea\nd\n"),
        ("\0\0\0\0\0\0", "b\nsea\nd\n"), ("b\nse\0\0", "b\nsea\nd\n"), ("b\n\0\0\0\0note\n", "b\nnote\nsea\nd\n"),
    ])
    func whatAPowerCutLeftIsNeitherLostNorRepeated(left: String, result: String) async throws {
        try await losePower(leaving: left)
        // An orderly end in the middle of catching up loses no track.
        for words in ["b", "sea d"] { try await run(words) }
        #expect(try scratch.text("log") == "a\n" + result)
    }

    @Test func aGreetingDoesNotEndTheCatchingUp() async throws {
        try await losePower(leaving: "b\nc\n")
        try await run("hello b c d")
        #expect(try scratch.text("log") == "a\nb\nc\nhello\nd\n")
    }

    @Test func aMessageStartsALineOfItsOwn() async throws {
        try scratch.write("log", "older")
        let position = try open()
        try await position.log("a")
        try appendAsAnotherProgram("note")
        try await position.log("b")
        #expect(try scratch.text("log") == "older\na\nnote\nb\n")
    }

    @Test(arguments: ["", "a different and longer file\0\n"])
    func aRotatedOutputIsNeverCut(contents: String) async throws {
        try await losePower(leaving: "")
        try scratch.write("log", contents)
        try await run("b")
        #expect(try scratch.text("log") == contents + "b\n")
    }

    @Test(arguments: ["the log lost its end", "the draft is cut", "the machine restarted", "the state was removed"])
    func aDraftThatCannotBeTrustedIsIgnored(when reason: String) async throws {
        try scratch.write("log", "a\n")
        let position = try open()
        try await position.log("b")
        try crash(position)
        let draft = try scratch.data(Self.lockName)
        switch reason {
        case "the log lost its end": try scratch.write("log", "a\n")
        case "the draft is cut": try scratch.write(Self.lockName, draft.dropLast())
        case "the machine restarted":
            let boot = try File("/proc/sys/kernel/random/boot_id", .read).read(upTo: 8)
            try scratch.write(Self.lockName, draft.replacing(boot, with: Data("xxxxxxxx")))
        default: try File.remove(scratch["state"])
        }
        #expect(try open().lastEventID == "")
    }

    @Test func savingPutsThePositionOnDiskNow() async throws {
        let position = try open()
        try await position.log("a")
        try await position.save()
        try crash(position, losingPower: true)
        #expect(try open().lastEventID == "a")
        #expect(await thrown { try await position.save() }?.file?.kind == .unwritable)
    }
}
