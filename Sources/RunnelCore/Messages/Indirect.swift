/// Keeps a large value on the heap, copied on write.
///
/// Each step of the pipeline has copies of the request and the response in its async frame, and a task keeps its deepest
/// stack for life. With thousands of open streams, that is most of their memory.
struct Indirect<Value: Sendable>: Sendable {
    private var storage: ContiguousArray<Value>

    init(_ value: Value) { storage = [value] }

    var value: Value {
        _read { yield storage[0] }
        _modify { yield &storage[0] }
    }
}
