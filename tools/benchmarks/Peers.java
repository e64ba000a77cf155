// In this package because TimingWheel's constructor is not public.
package org.apache.kafka.server.util.timer;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.DelayQueue;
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

    /** Kafka's wheel, in virtual time. Its SystemTimer also takes a read lock for each add. */
    static class VirtualTimer implements Timer {
        final AtomicInteger size = new AtomicInteger();
        final PriorityQueue<TimerTaskList> queued =
            new PriorityQueue<>(Comparator.comparingLong(TimerTaskList::getExpiration));
        final TimingWheel wheel = new TimingWheel(1, 20, 0, size, new DelayQueue<>() {
            public boolean offer(TimerTaskList bucket) { return queued.offer(bucket); }
        });
        long nowMs;

        void place(TimerTaskEntry entry) {
            if (!wheel.add(entry) && !entry.cancelled()) entry.timerTask.run();
        }
        public void add(TimerTask task) { place(new TimerTaskEntry(task, nowMs + task.delayMs)); }
        public boolean advanceClock(long ignored) {
            while (!queued.isEmpty() && queued.peek().getExpiration() <= nowMs) {
                var bucket = queued.poll();
                wheel.advanceClock(bucket.getExpiration());
                bucket.flush(this::place);
            }
            return true;
        }
        public int size() { return size.get(); }
        public void close() {}
    }

    static final int KEYS = 1000;
    static final long[] reached = new long[KEYS];
    static int expired;

    static class Wait extends DelayedOperation {
        final int key;
        final long offset;
        Wait(int key, long offset, long timeoutMs) { super(timeoutMs); this.key = key; this.offset = offset; }
        public boolean tryComplete() { return reached[key] >= offset && forceComplete(); }
        public void onComplete() {}
        public void onExpiration() { expired++; }
    }

    /** The loop of offsets.py. */
    static double offsets(int depth, boolean mixed) throws Exception {
        var timer = new VirtualTimer();
        var purgatory = new DelayedOperationPurgatory<Wait>("bench", timer, 0, 1000, false, true);
        var keys = new ArrayList<List<Key>>();
        for (int key = 0; key < KEYS; key++) keys.add(List.of(new Key("" + key)));
        java.util.Arrays.fill(reached, 0);
        long start = 0;
        for (int round = 0; round < depth + COUNT / KEYS; round++) {
            if (round == depth) { start = System.nanoTime(); fired = 0; }
            for (int key = 0; key < KEYS; key++) {
                int kind = mixed ? (key + round) % 10 : 2;
                var wait = new Wait(key, round + depth - (kind == 1 ? 5 : 0), kind == 0 ? 5 : 30_000);
                purgatory.tryCompleteElseWatch(wait, keys.get(key));
            }
            for (int key = 0; key < KEYS; key++) {
                reached[key] = round + 1;
                fired += (round + 1L) * purgatory.checkAndComplete(keys.get(key).get(0));
            }
            timer.nowMs = round + 1;
            expired = 0;
            timer.advanceClock(0); // and no purge: the checks keep these lists tidy
            fired += (round + 1L) * expired * 1009;
        }
        double each = (double) (System.nanoTime() - start) / COUNT;
        purgatory.shutdown();
        return each;
    }

    public static void main(String[] arguments) throws Exception {
        double best = Double.MAX_VALUE;
        for (int round = 0; round < (arguments[0].equals("wheel") ? 12 : 6); round++) {
            System.gc();
            best = Math.min(best, switch (arguments[0]) {
                case "wheel" -> wheel(round % 2 == 0 ? 20 : 256); // Kafka's slots, and ours
                case "one" -> offsets(1, false);
                case "ten" -> offsets(10, false);
                default -> offsets(10, true);
            });
        }
        System.out.println(best + " " + fired);
    }
}
