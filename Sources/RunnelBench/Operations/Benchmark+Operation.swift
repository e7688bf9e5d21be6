import RunnelCore

extension Benchmark {
    /// One measured operation that has ended.
    public struct Operation: Sendable {
        /// When it was due.
        public let due: Date
        /// The time from then to its end, or until it was given up.
        public let latency: Duration
        /// The status of its reply, if one has come.
        public let status: HTTPStatus?
        /// Its key in ``BenchmarkReport/errorsByCause``; `nil` for a success.
        public let errorCause: String?
        /// The bytes that it has moved, even if it has then failed.
        public let bytes: Int64
        /// The name of its ``WeightedRequest``, or else its method and path.
        public let name: String
        /// For `chat`: the time to its first content, if any has come.
        public internal(set) var timeToFirstToken: Duration?
        /// For `chat`: the tokens of its prompt, if the server has said.
        public internal(set) var inputTokens: Int?
        /// For `chat`: the tokens of its answer, counted as in the report.
        public internal(set) var outputTokens: Int?

        let kind: Kind
    }
}
