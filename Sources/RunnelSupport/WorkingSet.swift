/// A step on the way of a connection's bytes to their reader.
///
/// Among thousands of connections, a step's memory has left the processor's caches by the next message, and each step
/// is found only through the one before. An engine that knows them all can wait for memory once, and not at each step.
package protocol WorkingSetOwner: AnyObject {
    /// The objects that each message needs, from this step on; `nil` unless the last step names its own.
    ///
    /// An engine keeps the first answer. The objects must have been made at run time, since it asks the heap for their sizes.
    var workingSet: [AnyObject]? { get }
}

extension WorkingSetOwner {
    package var workingSet: [AnyObject]? { nil }
}
