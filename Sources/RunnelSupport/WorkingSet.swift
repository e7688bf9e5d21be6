/// A step on the way of a connection's bytes to their reader.
///
/// Among thousands of connections, a step's memory has left the processor's caches by the next message, and each step
/// is found only through the one before. An engine that knows them all can wait for memory once, and not at each step.
package protocol WorkingSetOwner: AnyObject {
    /// The objects that each message needs, from this step on. It is `nil` unless a subscriber is at the end of the way.
    var workingSet: [AnyObject]? { get }
}

extension WorkingSetOwner {
    package var workingSet: [AnyObject]? { nil }
}
