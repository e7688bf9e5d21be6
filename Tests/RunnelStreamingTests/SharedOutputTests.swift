import RunnelKit
import RunnelTesting
import TestSupport
import Testing

/// An output that is rotated, and that other programs append to.
struct SharedOutputTests {
    private let scratch: Scratch
    /// It never moves, so nothing is saved in the background.
    private let clock: ManualClock = ManualClock()

    init() throws { scratch = try Scratch() }

    private func open() throws -> StreamPosition {
        try StreamPosition(path: scratch["state"], sharedOutput: scratch["log"], clock: clock)
    }

    private func write(_ words: String, to position: StreamPosition) throws {
        for word in words.pieces(between: " ") { try position.advance(to: word, appending: Data(word + "\n")) }
    }

    private func appendAsAnotherProgram(_ text: String) throws { try File(scratch["log"], .append).write(Data(text)) }

    /// Leaves the files as they are now. A power cut also loses the draft in the lock file, which is never synced.
    private func crash(_ position: StreamPosition, losingPower: Bool = false) throws {
        let names = losingPower ? ["state"] : ["state", "state.runnel-lock"]
        let contents = try names.map(scratch.data)
        try position.close()
        for (name, data) in zip(names, contents) { try scratch.write(name, data) }
    }

    @Test func theNextWriteFollowsEachKindOfRotation() throws {
        let position = try open()
        try write("a", to: position)
        try File.move(scratch["log"], to: scratch["log.1"])
        try write("b", to: position)
        try File.move(scratch["log"], to: scratch["log.2"])
        try scratch.write("log", "created\n")
        try write("c", to: position)
        #expect(try ["log.1", "log.2", "log"].map(scratch.text) == ["a\n", "b\n", "created\nc\n"])
        try File.remove(scratch["log"])
        try write("d", to: position)
        try scratch.write("log", "")
        try write("e", to: position)
        try crash(position, losingPower: true)

        let later = try open()
        #expect(later.lastEventID == "d")
        try write("e f", to: later)
        #expect(try scratch.text("log") == "e\nf\n")
    }

    @Test(arguments: [false, true])
    func aKillRepeatsNothing(isRotated: Bool) throws {
        let position = try open()
        try write("a b", to: position)
        try crash(position)
        if isRotated { try File.move(scratch["log"], to: scratch["log.1"]) }
        try appendAsAnotherProgram("note\n")
        let later = try open()
        #expect(later.lastEventID == "b")
        try write("c", to: later)
        #expect(try scratch.text("log") == (isRotated ? "" : "a\nb\n") + "note\nc\n")
    }

    @Test(arguments: [
        ("b\nsea\n", "b\nsea\nd\n"), ("b\nse", "b\nsea\nd\n"), ("", "b\nsea\nd\n"),
        ("b\nnote\n", "b\nnote\nsea\nd\n"), ("note\nb\nnote\nsea\n", "note\nb\nnote\nsea\nd\n"),
        ("b\nno ending", "b\nno ending\nsea\nd\n"), ("season\n", "season\nb\nsea\nd\n"),
    ])
    func whatAPowerCutLeftIsNeitherRemovedNorRepeated(left: String, result: String) throws {
        try scratch.write("log", "a\n")
        try crash(try open(), losingPower: true)
        try appendAsAnotherProgram(left)
        // An orderly end in the middle of catching up loses no track.
        for words in ["b", "sea d"] {
            let position = try open()
            try write(words, to: position)
            try position.close()
        }
        #expect(try scratch.text("log") == "a\n" + result)
    }

    @Test(arguments: ["the log lost its end", "the draft is torn", "the machine restarted", "the state was removed"])
    func aDraftThatCannotBeTrustedIsIgnored(when reason: String) throws {
        try scratch.write("log", "a\n")
        let position = try open()
        try write("b", to: position)
        try crash(position)
        let draft = try scratch.text("state.runnel-lock")
        let json = draft.cut(at: " ").after?.cut(at: "\n").before ?? ""
        let otherBoot = #"{"boot":"x"# + json.dropFirst(#"{"boot":""#.count)
        switch reason {
        case "the log lost its end": try scratch.write("log", "a\n")
        case "the draft is torn": try scratch.write("state.runnel-lock", "1" + draft)
        case "the machine restarted":
            try scratch.write("state.runnel-lock", "\(crc32(of: Data(otherBoot))) \(otherBoot)\n")
        default: try File.remove(scratch["state"])
        }
        #expect(try open().lastEventID == "")
    }

    @Test func savingPutsThePositionOnDiskNow() async throws {
        let position = try open()
        try write("a", to: position)
        try await position.save()
        try crash(position, losingPower: true)
        #expect(try open().lastEventID == "a")
        #expect(await thrown { try await position.save() }?.file?.kind == .unwritable)
    }
}
