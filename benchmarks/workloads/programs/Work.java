// The JVM's workload: an LRU cache, sessions and each request's garbage. runs.csv chooses the
// collector, and __init__.py describes the arguments, input and output.
import java.io.*;
import java.util.*;

public class Work {
    static Random random;
    static volatile Object sink; // Stops the compiler from removing an allocation.

    static byte[] blob(int meanSize) {
        return new byte[(int) (meanSize * (0.2 + 1.6 * random.nextDouble())) + 1];
    }

    public static void main(String[] args) throws IOException {
        boolean leaks = args[1].equals("1");
        random = new Random(Long.parseLong(args[2]));
        int cacheEntries = Integer.parseInt(args[3]), entryBytes = Integer.parseInt(args[4]);
        int garbageBytes = Integer.getInteger("garbage");
        Map<Long, byte[]> cache = new LinkedHashMap<>(16, 0.75f, true) {
            protected boolean removeEldestEntry(Map.Entry<Long, byte[]> eldest) {
                return size() > cacheEntries;
            }
        };
        Map<Object, byte[]> registry = new HashMap<>();
        List<byte[]> job = new ArrayList<>();
        byte[][] sessions = new byte[400][];
        long served = 0, owedBytes = 0, leakedBytes = 0, heldBytes = 0;

        BufferedReader ticks = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = ticks.readLine()) != null;) {
            String[] tick = line.split(" ");
            long requests = Long.parseLong(tick[0]), jobBytes = Long.parseLong(tick[2]);
            for (int request = 0; request < requests; request++) {
                for (int part = 0; part < 4; part++) sink = blob(garbageBytes / 4);
                sessions[random.nextInt(sessions.length)] = blob(8000);
                cache.put(served++, blob(entryBytes));
                cache.get(served - random.nextInt(cacheEntries));
            }
            for (owedBytes += Long.parseLong(tick[1]); owedBytes >= 3000;) {
                Object key = new Object();
                byte[] body = blob(3000);
                owedBytes -= body.length;
                registry.put(key, body);
                if (leaks) leakedBytes += body.length;
                else registry.remove(key);
            }
            if (jobBytes == 0) {
                job.clear();
                heldBytes = 0;
            }
            while (heldBytes < jobBytes) {
                byte[] row = blob(60000);
                job.add(row);
                heldBytes += row.length;
            }
            Runtime runtime = Runtime.getRuntime();
            System.out.println(leakedBytes + " " + (runtime.totalMemory() - runtime.freeMemory()));
        }
    }
}
