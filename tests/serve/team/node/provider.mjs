// A real OpenID provider on loopback. Its login asks only for an account's name.
// Arguments: the client's redirect URI, and the teams of each account as JSON. It prints its issuer.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [redirect, accounts] = [process.argv[2], JSON.parse(process.argv[3])];
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;

// The provider's own pages would fetch fonts from elsewhere.
const page = (body) => `<!doctype html><meta name="viewport" content="width=device-width"><title>Log in</title>${body}`;
const withButton = (id) => (context, form) => {
  context.body = page(`${form}<button form="${id}">Continue</button>`);
};
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: [
    {
      client_id: "lagbook",
      client_secret: "a secret+with/signs",
      redirect_uris: [redirect],
      grant_types: ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
    },
  ],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["for tests"] },
  claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({ sub: name, preferred_username: name, groups: accounts[name] }),
  }),
  renderError: (context, error) => {
    context.body = JSON.stringify(error);
  },
  features: {
    devInteractions: { enabled: false },
    deviceFlow: {
      enabled: true,
      userCodeInputSource: withButton("op.deviceInputForm"),
      userCodeConfirmSource: withButton("op.deviceConfirmForm"),
      successSource: (context) => {
        context.body = page("You are logged in.");
      },
    },
  },
});

async function logIn(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end(page(`<form method="post"><label>Account <input name="account"></label><button>Log in</button></form>`));
  }
  const accountId = new URLSearchParams(await text(request)).get("account");
  if (!(accountId in accounts)) {
    return provider.interactionFinished(request, response, { error: "access_denied", error_description: "no such account" });
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const usual = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? logIn : usual)(request, response));
console.log(`issuer ${issuer}`);
// It ends with the test.
process.stdin.resume().on("end", () => process.exit());
