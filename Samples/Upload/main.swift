// Posts a form. The file is read as it is sent, so its size costs no memory.
import RunnelKit

struct Receipt: Decodable { let bytes: Int }

guard CommandLine.arguments.count == 3 else { fatalError("usage: UploadSample URL FILE") }

let form: MultipartForm = try [
    .text("title", "Harbour"), .json("tags", ["boats", "dusk"]), .file("attachment", path: CommandLine.arguments[2]),
]
let reply: RawResponse = try await Client().upload(form, to: CommandLine.arguments[1]) { progress in
    print(progress.phase, progress.completed)
}
print("The server got", try reply.decode(as: Receipt.self).bytes, "bytes.")
