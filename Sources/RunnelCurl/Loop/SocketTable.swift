/// A value for each of some sockets. The system hands out the lowest free descriptor, so an array serves.
struct SocketTable<Value> {
    private var values: [Value?] = []

    /// It has nothing for a negative number, which is no socket.
    subscript(socket: Int32) -> Value? {
        get { values.indices.contains(Int(socket)) ? values[Int(socket)] : nil }
        set {
            guard socket >= 0 else { return }
            while values.count <= socket { values.append(nil) }
            values[Int(socket)] = newValue
        }
    }
}
