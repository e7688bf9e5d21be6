/// The links of an HTML page, and whether it lists a folder as nginx, Apache and Python do.
struct IndexPage {
    private static let headings: [String] = ["index of", "directory listing"]
    private static let entities: [String: Unicode.Scalar] = [
        "amp": "&", "lt": "<", "gt": ">", "quot": "\"", "apos": "'",
    ]

    /// The value of each `href` of an `a`.
    private(set) var references: [[UInt8]] = []

    private var title: String?
    private var hasHeading: Bool = false
    private var isOpen: Bool = false

    init(_ html: [UInt8]) {
        var rest = html[...]
        while let start = rest.firstIndex(of: UInt8(ascii: "<")) {
            rest = rest[(start + 1)...]
            guard !rest.starts(with: "!--".utf8) else {
                Self.skip(past: "-->", in: &rest)
                continue
            }
            let name = String(utf8: Self.take(from: &rest) { !$0.isWhitespace && !$0.isOne(of: "<>") }).asciiLowercased
            let reference = Self.reference(in: &rest)
            switch name {
            case "a": if let reference { references.append(Self.unescape(reference)) }
            case "title", "h1": read(heading: rest.prefix(200).prefix { $0 != UInt8(ascii: "<") })
            case "script", "style": Self.skip(past: "</" + name, in: &rest)
            case "html": isOpen = true
            case "/html", "/body": isOpen = false
            default: break
            }
        }
    }

    /// Any other page may lack some of the folder's files, which would then pass for deleted.
    var isWholeIndex: Bool { hasHeading && !isOpen }

    /// Words to follow "the page"; empty if it has no title.
    var titled: String { title.map { ", titled \"\($0)\"," } ?? "" }

    private mutating func read(heading: ArraySlice<UInt8>) {
        let text = String(excerptOf: Array(heading.split(whereSeparator: \.isWhitespace).joined(separator: [.space])))
        title = title ?? text
        if Self.headings.contains(where: text.asciiLowercased.hasPrefix) { hasHeading = true }
    }

    /// Reads to the end of a tag, and returns its `href`.
    private static func reference(in rest: inout ArraySlice<UInt8>) -> ArraySlice<UInt8>? {
        var reference: ArraySlice<UInt8>?
        while let byte = rest.popFirst(), byte != UInt8(ascii: ">") {
            guard byte.isLetter else { continue }
            let name = String(utf8: [byte] + take(from: &rest) { !$0.isWhitespace && !$0.isOne(of: "=>") })
                .asciiLowercased
            rest = rest.drop(while: \.isWhitespace)
            guard rest.first == UInt8(ascii: "=") else { continue }
            rest = rest.dropFirst().drop(while: \.isWhitespace)
            let quote = rest.first?.isOne(of: "\"'") == true ? rest.popFirst() : nil
            let value = take(from: &rest) { byte in
                quote.map { byte != $0 } ?? (!byte.isWhitespace && byte != UInt8(ascii: ">"))
            }
            if name == "href" { reference = reference ?? value }
        }
        return reference
    }

    private static func unescape(_ value: ArraySlice<UInt8>) -> [UInt8] {
        var rest = value.drop(while: \.isWhitespace)
        var bytes: [UInt8] = []
        while let byte = rest.popFirst() {
            guard byte == UInt8(ascii: "&"), let end = rest.prefix(10).firstIndex(of: UInt8(ascii: ";")),
                let scalar = character(named: String(utf8: rest[..<end]).asciiLowercased)
            else {
                bytes.append(byte)
                continue
            }
            bytes += String(scalar).utf8
            rest = rest[(end + 1)...]
        }
        return bytes
    }

    private static func character(named name: String) -> Unicode.Scalar? {
        guard name.hasPrefix("#") else { return entities[name] }
        let code = name.hasPrefix("#x") ? UInt32(name.dropFirst(2), radix: 16) : UInt32(name.dropFirst())
        return code.flatMap(Unicode.Scalar.init)
    }

    private static func take(from rest: inout ArraySlice<UInt8>, while isTaken: (UInt8) -> Bool) -> ArraySlice<UInt8> {
        let taken = rest.prefix(while: isTaken)
        rest = rest[taken.endIndex...]
        return taken
    }

    /// `text` is in lower case, and is found in any.
    private static func skip(past text: String, in rest: inout ArraySlice<UInt8>) {
        while !rest.isEmpty, !rest.starts(with: text.utf8, by: { ($0.isLetter ? $0 | 0x20 : $0) == $1 }) {
            rest.removeFirst()
        }
        rest = rest.dropFirst(text.utf8.count)
    }
}
