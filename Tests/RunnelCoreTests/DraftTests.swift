import Glibc
import RunnelCore
import TestSupport
import Testing

struct DraftTests {
    private let scratch: Scratch

    init() throws { scratch = try Scratch() }

    @Test func theFileChangesOnlyAtTheCommitAndKeepsItsMode() throws {
        let path = try scratch.write("out", "earlier")
        chmod(path, 0o640)
        let draft = try Draft(replacing: path)
        try draft.file.write(Data("new"))
        #expect(try scratch.text("out") == "earlier")
        try draft.commit()
        #expect(try scratch.text("out") == "new" && scratch.files == ["out"])
        #expect(FileStatus(path: path)?.permissions == 0o640)
    }

    @Test func aDraftThatIsDroppedLeavesNothing() throws {
        try Draft(replacing: scratch["out"]).file.write(Data("half"))
        #expect(scratch.files.isEmpty)
    }

    @Test func aFolderOrAMissingOneIsRefusedAtOnce() async {
        #expect(await thrown { try Draft(replacing: scratch.root) }?.file?.code == EISDIR)
        #expect(await thrown { try Draft(replacing: scratch["no/out"]) }?.file?.code == ENOENT)
    }
}
