import RunnelEngine

/// The exchanges that have been given something in this round of the loop, so that each reader is woken only once.
final class Deliveries {
    private var exchanges: [Exchange] = []

    func note(_ exchange: Exchange) {
        if exchanges.last !== exchange { exchanges.append(exchange) }
    }

    func wakeReaders() {
        for exchange in exchanges {
            exchange.noteActivity()
            exchange.wakeReader()
        }
        exchanges.removeAll(keepingCapacity: true)
    }
}
