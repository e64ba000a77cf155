// In this package because TimingWheel's constructor is not public.
package org.apache.kafka.server.util.timer;

import java.util.List;
import java.util.Random;
import java.util.concurrent.DelayQueue;
import java.util.concurrent.Delayed;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.server.purgatory.DelayedOperation;
import org.apache.kafka.server.purgatory.DelayedOperationKey;
import org.apache.kafka.server.purgatory.DelayedOperationPurgatory;

/** Kafka's side of the benchmarks. Prints the best of several rounds: ns each, and what fired. */
public class Peers {
    static final int COUNT = 1_000_000;
    static long fired;

    static class Task extends TimerTask {
        final int number;
        Task(int number) { super(0); this.number = number; }
        public void run() { fired += number; }
    }

    static double wheel(int slots) {
        var buckets = new DelayQueue<TimerTaskList>();
        var wheel = new TimingWheel(1, slots, 0, new AtomicInteger(), buckets);
        var tasks = new Task[COUNT];
        fired = 0;
        long start = System.nanoTime();
        for (int n = 0; n < COUNT; n++) {
            tasks[n] = new Task(n);
            wheel.add(new TimerTaskEntry(tasks[n], n * 2654435761L % (1L << 32) % 30_000 + 1));
        }
        for (int n = 0; n < COUNT; n++) if (n % 10 != 0) tasks[n].cancel();
        for (TimerTaskList next; (next = buckets.poll()) != null; ) { // all are in the past
            wheel.advanceClock(next.getExpiration());
            next.flush(entry -> { if (!wheel.add(entry)) entry.timerTask.run(); });
        }
        return (double) (System.nanoTime() - start) / COUNT;
    }

    record Key(String keyLabel) implements DelayedOperationKey {}

    static class Request extends DelayedOperation implements Delayed {
        long dueNs;
        final byte[] payload = new byte[100];
        final AtomicInteger answered;
        Request(AtomicInteger answered) { super(200); this.answered = answered; }
        public boolean tryComplete() { return false; }
        public void onComplete() { answered.incrementAndGet(); }
        public void onExpiration() {}
        public long getDelay(TimeUnit unit) { return unit.convert(dueNs - System.nanoTime(), TimeUnit.NANOSECONDS); }
        public int compareTo(Delayed other) { return Long.compare(dueNs, ((Request) other).dueNs); }
    }

    static double saturation(double medianMs, double upperQuartileMs) throws Exception {
        var dice = new Random(0);
        double sigma = Math.log(upperQuartileMs / medianMs) / 0.67449;
        var latenciesMs = new double[COUNT];
        for (int n = 0; n < COUNT; n++) latenciesMs[n] = medianMs * Math.exp(sigma * dice.nextGaussian());
        var purgatory = new DelayedOperationPurgatory<Request>("bench", 0, 1000);
        var due = new DelayQueue<Request>();
        var completer = new Thread(() -> {
            try { while (true) due.take().forceComplete(); } catch (InterruptedException stopped) { }
        });
        completer.start();
        var answered = new AtomicInteger();
        var keys = List.of(new Key("0"), new Key("1"), new Key("2"));
        long start = System.nanoTime();
        for (double latencyMs : latenciesMs) {
            var request = new Request(answered);
            request.dueNs = System.nanoTime() + (long) (latencyMs * 1e6);
            if (latencyMs < 200) due.add(request);
            purgatory.tryCompleteElseWatch(request, keys);
        }
        double each = (double) (System.nanoTime() - start) / COUNT;
        while (answered.get() < COUNT && System.nanoTime() - start < 300e9) Thread.sleep(10);
        completer.interrupt();
        purgatory.shutdown();
        fired = answered.get();
        return each;
    }

    public static void main(String[] arguments) throws Exception {
        double best = Double.MAX_VALUE;
        for (int round = 0; round < (arguments[0].equals("wheel") ? 12 : 3); round++) {
            System.gc();
            best = Math.min(best, switch (arguments[0]) {
                case "wheel" -> wheel(round % 2 == 0 ? 20 : 256); // Kafka's slots, and ours
                case "few" -> saturation(20, 60);
                default -> saturation(200, 400);
            });
        }
        System.out.println(best + " " + fired);
    }
}
