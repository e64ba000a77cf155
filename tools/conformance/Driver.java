// In this package because TimingWheel's constructor is not public.
package org.apache.kafka.server.util.timer;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.DelayQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.server.purgatory.DelayedOperation;
import org.apache.kafka.server.purgatory.DelayedOperationKey;
import org.apache.kafka.server.purgatory.DelayedOperationPurgatory;

/** Runs a program from operations.py on Kafka's purgatory and wheel, in virtual time. */
public class Driver {
    static long nowMs = 0;
    static final List<String> calls = new ArrayList<>();

    record Key(String keyLabel) implements DelayedOperationKey {}

    static class Probe extends DelayedOperation {
        final int id;
        int triesUntilReady;

        Probe(int id, long timeoutMs, int triesUntilReady) {
            super(timeoutMs);
            this.id = id;
            this.triesUntilReady = triesUntilReady;
        }

        public boolean tryComplete() { return --triesUntilReady <= 0 && forceComplete(); }
        public void onComplete() { calls.add("c" + id); }
        public void onExpiration() { calls.add("x" + id); }
    }

    /** Stands in for SystemTimer, which reads the real clock and has a thread of its own. */
    static class VirtualTimer implements Timer {
        final AtomicInteger pending = new AtomicInteger();
        final DelayQueue<TimerTaskList> buckets = new DelayQueue<>();
        final TimingWheel wheel = new TimingWheel(1, 20, 0, pending, buckets);

        void place(TimerTaskEntry entry) {
            boolean waits = wheel.add(entry);
            if (!waits && !entry.cancelled()) entry.timerTask.run();
        }

        public void add(TimerTask task) { place(new TimerTaskEntry(task, nowMs + task.delayMs)); }
        public int size() { return pending.get(); }
        public void close() {}

        public boolean advanceClock(long ignored) {
            for (TimerTaskList next; (next = buckets.peek()) != null && next.getExpiration() <= nowMs; ) {
                buckets.remove(next);
                wheel.advanceClock(next.getExpiration());
                next.flush(this::place);
            }
            return true;
        }
    }

    public static void main(String[] arguments) throws Exception {
        var purgatory = new DelayedOperationPurgatory<Probe>(
            "driven", new VirtualTimer(), 0, Integer.parseInt(arguments[0]), false, true);
        var advanceClock = DelayedOperationPurgatory.class.getDeclaredMethod("advanceClock", long.class);
        advanceClock.setAccessible(true); // only its own reaper calls it
        var probes = new ArrayList<Probe>();
        var out = new PrintWriter(System.out);
        var in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; calls.clear()) {
            String[] words = line.split(" ");
            int number = Integer.parseInt(words[1]);
            int result = switch (words[0]) {
                case "park" -> {
                    var probe = new Probe(probes.size(), number, Integer.parseInt(words[2]));
                    probes.add(probe);
                    var keys = Arrays.stream(words).skip(3).map(Key::new).toList();
                    yield purgatory.tryCompleteElseWatch(probe, keys) ? 1 : 0;
                }
                case "event" -> purgatory.checkAndComplete(new Key(words[1]));
                case "force" -> probes.get(number).forceComplete() ? 1 : 0;
                case "cancel" -> (int) purgatory.cancelForKey(new Key(words[1])).stream()
                    .filter(each -> !each.isCompleted()).count();
                default -> {
                    nowMs += number;
                    advanceClock.invoke(purgatory, 0L);
                    yield 0;
                }
            };
            out.println(result + " " + purgatory.watched() + " " + purgatory.numDelayed() + " " + String.join(" ", calls));
        }
        out.flush();
    }
}
