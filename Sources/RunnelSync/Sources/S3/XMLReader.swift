import CLoaded

/// Reads XML by the system's libexpat. Foundation's parser would bring ICU, and slow every start of a program.
final class XMLReader {
    /// Gets the names from the root down to an element that has ended, and its text after any last child.
    typealias Visit = (_ path: [String], _ text: String) -> Void

    private final class Library: Sendable {
        static let system: Library? = SystemLibrary("libexpat.so.1").flatMap { try? Library($0) }

        let make: XML_ParserCreate_function
        let free: XML_ParserFree_function
        let setContext: XML_SetUserData_function
        let onElements: XML_SetElementHandler_function
        let onText: XML_SetCharacterDataHandler_function
        let parse: XML_Parse_function

        private init(_ library: SystemLibrary) throws {
            make = try library.require("XML_ParserCreate")
            free = try library.require("XML_ParserFree")
            setContext = try library.require("XML_SetUserData")
            onElements = try library.require("XML_SetElementHandler")
            onText = try library.require("XML_SetCharacterDataHandler")
            parse = try library.require("XML_Parse")
        }
    }

    private var path: [String] = []
    private var text: [UInt8] = []
    private var visit: Visit?

    /// Returns whether `xml` is well formed.
    static func read(_ xml: Data, visit: Visit) throws -> Bool {
        guard let library = Library.system, let parser = library.make(nil) else {
            throw HTTPError.unsupported(
                "Listing a bucket needs libexpat, which is in the package libexpat1 on Debian and Ubuntu.")
        }
        defer { library.free(parser) }
        let reader = XMLReader()
        library.setContext(parser, Unmanaged.passUnretained(reader).toOpaque())
        library.onElements(
            parser, { context, name, _ in XMLReader.from(context)?.begin(name) },
            { context, _ in XMLReader.from(context)?.end() })
        library.onText(parser) { context, start, count in
            XMLReader.from(context)?.text += UnsafeRawBufferPointer(start: start, count: Int(count))
        }
        return withoutActuallyEscaping(visit) { visit in
            reader.visit = visit
            defer { reader.visit = nil }
            return xml.withUnsafeBytes { bytes in
                library.parse(
                    parser, bytes.assumingMemoryBound(to: CChar.self).baseAddress, Int32(clamping: bytes.count), 1)
                    == XML_STATUS_OK
            }
        }
    }

    private static func from(_ context: UnsafeMutableRawPointer?) -> XMLReader? {
        context.map { Unmanaged<XMLReader>.fromOpaque($0).takeUnretainedValue() }
    }

    private func begin(_ name: UnsafePointer<CChar>?) {
        path.append(name.map { String(cString: $0) } ?? "")
        text.removeAll(keepingCapacity: true)
    }

    private func end() {
        visit?(path, String(utf8: text))
        _ = path.popLast()
        text.removeAll(keepingCapacity: true)
    }
}
