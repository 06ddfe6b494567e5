/** A storage account, named by shape so that an app without Azure needs none of its types. */
export interface AzureTables {
  /** Such as `https://myaccount.table.core.windows.net`. */
  readonly url: string;
  /** A credential of `@azure/identity`, an `AzureNamedKeyCredential` or an `AzureSASCredential`. None, if the URL has a SAS. */
  readonly credential?: object;
  /** Starts the name of each table, and so keeps several stores in one account apart. The default is `indextable`. */
  readonly tablePrefix?: string;
}

const SETTING =
  /(^|[;\s"'])(Account(Name|Key)|SharedAccessSignature|UseDevelopmentStorage|\w+Endpoints?(Protocol)?)\s*=/i;
const SAS_URL = /^\s*https?:\/\/.*[?&]sig=/i;

/** Also for a connection string that is not valid, which must not become a folder named after its key. */
export function isAzureTarget(target: string | object): boolean {
  return typeof target === 'string' ? SETTING.test(target) || SAS_URL.test(target) : 'url' in target;
}
