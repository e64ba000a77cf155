class Readings:
    """Each method returns a number. Nothing takes any time unless the question says so."""

    def remote_time_ms(self) -> int:
        """A produce is read at 0 ms, and a handler takes it at 3. The handler is free again at 4.
        The response is ready at 54, and is written at 55. What is its RemoteTimeMs?"""
        return 54 - 4

    def produce_remote_ms(self) -> int:
        """At 0 ms the only follower asks for at least 1,000 bytes, and will wait 500 ms. At 120 ms
        an acks=all produce of 100 bytes arrives. What is the produce's RemoteTimeMs?"""
        return 500 - 120  # the follower sleeps on, and then collects and confirms at once

    def consumer_remote_ms(self) -> int:
        """At 0 ms a consumer asks for 1 byte. At 100 ms an acks=1 produce arrives, and the only
        follower collects it. The follower next fetches at 160 ms. What is the consumer's
        RemoteTimeMs?"""
        return 160  # acks=1 spares only the producer

    def records_read(self) -> int:
        """A log and its high watermark both end at 10. min.insync.replicas is 2, and the ISR
        shrinks to the leader alone. An acks=1 produce then adds 4 records. How many records does
        a consumer get from offset 7?"""
        return 10 - 7  # the high watermark stands still

    def idle_purgatory_size(self) -> int:
        """A broker has one client: a consumer of 4 idle partitions, whose fetches wait 500 ms. What
        is PurgatorySize just after its 201st fetch has parked?"""
        return 201 * 4  # nothing checks those keys, and a purge needs over 1,000 finished fetches
