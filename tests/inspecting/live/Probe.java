import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints the consumer's defaults, then whether it starts with each case. Arguments: the brokers, then the cases. */
public class Probe {
    public static void main(String[] arguments) {
        ConsumerConfig.configDef().defaultValues().forEach((key, value) ->
            System.out.println(key + "=" + String.valueOf(value).replaceAll("class [a-z.]+|[\\[\\] ]", "")));
        for (int index = 1; index < arguments.length; index++) {
            Properties settings = new Properties();
            settings.put("bootstrap.servers", arguments[0]);
            for (String setting : ("group.id=probe " + arguments[index]).split(" ")) {
                settings.put(setting.split("=")[0], setting.split("=")[1]);
            }
            String outcome = "accepted";
            try {
                new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer()).close(Duration.ZERO);
            } catch (KafkaException refusal) {
                outcome = "refused";
            }
            System.out.println(outcome + " [" + arguments[index] + "]");
        }
    }
}
