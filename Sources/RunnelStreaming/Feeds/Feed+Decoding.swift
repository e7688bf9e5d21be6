import RunnelCore

extension Feed where Element == ServerSentEvent {
    /// Decodes each event's data as JSON. With `types`, events of other types are skipped.
    public func decoding<Value: Decodable & Sendable>(
        _ type: Value.Type, types: Set<String>? = nil, using coding: JSONCoding = .standard
    ) -> Feed<StreamEvent<Value>> {
        transformed { event in
            guard types?.contains(event.type) ?? true else { return nil }
            return StreamEvent(type: event.type, data: try event.decode(as: type, using: coding), id: event.id)
        }
    }
}

extension Feed where Element == String {
    /// Decodes each line as JSON, skipping blank ones.
    public func decoding<Value: Decodable & Sendable>(_ type: Value.Type, using coding: JSONCoding = .standard) -> Feed<
        Value
    > {
        transformed { line in
            line.utf8.allSatisfy(\.isBlank) ? Value?.none : try coding.decode(type, from: Data(line.utf8))
        }
    }
}

extension Feed {
    private func transformed<Output>(by transform: @escaping @Sendable (Element) throws -> Output?) -> Feed<Output> {
        Feed<Output> { TransformingSource(base: makeBatches(), transform: transform) }
    }
}

private struct TransformingSource<Input: Sendable, Element: Sendable>: BatchSource {
    let base: Batches<Input>
    let transform: @Sendable (Input) throws -> Element?

    func next() async throws -> Batch<Element>? {
        guard let input = try await base.next() else { return nil }
        var output: Batch<Element> = Batch(position: input.position, end: input.end)
        do {
            for element in input.elements {
                if let value = try transform(element) { output.elements.append(value) }
            }
        } catch {
            (output.position, output.end) = (nil, .failure(error))
        }
        return output
    }
}
