import CLoaded
import RunnelSupport

/// A program in all of jq's language, run by the system's libjq. Any thread may run it, one at a time.
package final class JQProgram: @unchecked Sendable {
    /// Why a text could not be made a program.
    package enum CompileError: Error {
        case libraryMissing
        /// In libjq's words.
        case refused(String)
    }

    /// The program has failed on one input.
    package struct Failure: Error, CustomStringConvertible {
        package let description: String
    }

    /// What a program has given for one input, without its nulls.
    package struct Results {
        /// A string as it is, and anything else as one line of JSON.
        fileprivate var text: [UInt8] = []
        fileprivate var ends: [Int] = []
        /// Whether any is other than false.
        package fileprivate(set) var hasTruth: Bool = false

        package func forEach(_ visit: (UnsafeRawBufferPointer) -> Void) {
            text.withUnsafeBytes { bytes in
                var start = 0
                for end in ends {
                    visit(bytes.part(start, end))
                    start = end
                }
            }
        }
    }

    /// These end a program that gives results without end.
    private static let sizeLimit: Int = 256 << 20
    private static let countLimit: Int = 10_000_000

    private let library: Libjq
    private let state: Locked<OpaquePointer?>
    private var compileErrors: [String] = []

    package init(_ text: String) throws(CompileError) {
        guard let library = Libjq.system, let jq = library.makeState() else { throw .libraryMissing }
        self.library = library
        state = Locked(jq)
        library.onError(
            jq,
            { context, message in
                guard let program = context.map({ Unmanaged<JQProgram>.fromOpaque($0).takeUnretainedValue() }) else {
                    return
                }
                program.compileErrors.append(program.library.withText(of: message) { String(utf8: $0) })
            }, Unmanaged.passUnretained(self).toOpaque())
        // Version 1.6 leaves these two uninitialised, and `input` or `debug` would call whatever is there.
        library.onInput(jq, nil, nil)
        library.onDebug(jq, nil, nil)
        // Without these, an `import` fails one of libjq's assertions.
        let attributes = #"{"JQ_LIBRARY_PATH": [], "JQ_ORIGIN": ".", "PROGRAM_ORIGIN": "."}"#
        library.setAttributes(jq, attributes.withBytes { library.value(ofJSON: UnsafeRawBufferPointer($0)) })
        guard library.compile(jq, text) == 0 else { return }
        // The lines after the first repeat the program.
        let problem = (compileErrors.first ?? "it does not compile").cut(at: "\n").before
        throw .refused(problem.replacing("jq: error: ", with: "").replacing(" at <top-level>, line 1:", with: ""))
    }

    deinit { state.withLock { library.freeState(&$0) } }

    package func run(on json: JSONView) throws -> Results {
        let results = try run(on: library.value(ofJSON: json.text))
        guard RoundedIntegers.mayBe(in: json.text), try showsRounding(results, of: json) else { return results }
        throw Failure(description: "this libjq rounds integers above 2^53, which jq 1.7 and a plain path do not")
    }

    private func showsRounding(_ results: Results, of json: JSONView) throws -> Bool {
        let rounded = RoundedIntegers(in: json.text, by: library)
        if rounded.ofStrings.contains(where: results.text.contains) { return true }
        // If the rounding of an integer has had an effect, then rounding it a little further has another.
        guard let other = try rounded.nudged?.withUnsafeBytes({ try run(on: library.value(ofJSON: $0)) }) else {
            return false
        }
        return RoundedIntegers.wholeParts(of: results.text) != RoundedIntegers.wholeParts(of: other.text)
    }

    private func run(on input: jv) throws -> Results {
        guard library.kind(input) != JV_KIND_INVALID else { throw failure(library.message(input)) }
        return try state.withLock { jq in
            library.start(jq, input, 0)
            var results = Results()
            for _ in 0..<Self.countLimit {
                let value = library.next(jq)
                switch library.kind(value) {
                case JV_KIND_INVALID:
                    try checkEnd(value, of: jq)
                    return results
                case JV_KIND_NULL:
                    continue
                case let kind:
                    if kind != JV_KIND_FALSE { results.hasTruth = true }
                    library.withText(of: value) { results.text += $0 }
                    results.ends.append(results.text.count)
                }
                guard results.text.count <= Self.sizeLimit else { break }
            }
            throw Failure(
                description: "the results are more than \(Self.countLimit), or larger than \(Self.sizeLimit.asSize)")
        }
    }

    /// A program ends with an invalid value, which has a message after an error.
    private func checkEnd(_ last: jv, of jq: OpaquePointer?) throws {
        guard library.hasMessage(library.copy(last)) == 0 else { throw failure(library.message(last)) }
        library.free(last)
        guard library.hasHalted(jq) != 0 else { return }
        // `halt_error` has one, and `halt` has none.
        let message = library.haltMessage(jq)
        guard library.kind(message) == JV_KIND_INVALID else { throw failure(message) }
        library.free(message)
    }

    private func failure(_ message: jv) -> Failure {
        Failure(description: library.withText(of: message) { String(excerptOf: $0) })
    }
}
