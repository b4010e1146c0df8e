package sdk

import (
	"context"
	"reflect"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// Each operation is named here, and no client is ever put in an interface. That lets the linker
// drop the hundreds of others, which are tens of megabytes.

type operation func(ctx context.Context, input *value.Dict) (*value.Dict, error)

func adapt[In, Out, Options any](method func(context.Context, *In, ...func(*Options)) (*Out, error)) operation {
	return func(ctx context.Context, input *value.Dict) (*value.Dict, error) {
		var request In
		if err := fill(reflect.ValueOf(&request).Elem(), input, "the request"); err != nil {
			return nil, err
		}
		response, err := method(ctx, &request)
		if err != nil {
			return nil, err
		}
		return plainData(reflect.ValueOf(response)).(*value.Dict), nil
	}
}

// services returns the operations by their names in IAM policies.
func services(cfg awssdk.Config, s *aws.Settings) map[string]map[string]operation {
	compute := ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.BaseEndpoint = endpoint(s, "EC2", o.BaseEndpoint) })
	scaling := autoscaling.NewFromConfig(cfg, func(o *autoscaling.Options) { o.BaseEndpoint = endpoint(s, "AUTO_SCALING", o.BaseEndpoint) })
	identity := iam.NewFromConfig(cfg, func(o *iam.Options) { o.BaseEndpoint = endpoint(s, "IAM", o.BaseEndpoint) })
	balancers := elb.NewFromConfig(cfg, func(o *elb.Options) { o.BaseEndpoint = endpoint(s, "ELASTIC_LOAD_BALANCING", o.BaseEndpoint) })
	targets := elbv2.NewFromConfig(cfg, func(o *elbv2.Options) { o.BaseEndpoint = endpoint(s, "ELASTIC_LOAD_BALANCING_V2", o.BaseEndpoint) })
	return map[string]map[string]operation{
		"ec2":         ec2Operations(compute),
		"autoscaling": autoscalingOperations(scaling),
		"iam":         {"GetInstanceProfile": adapt(identity.GetInstanceProfile)},
		"elasticloadbalancing": {
			"DescribeInstanceHealth": adapt(balancers.DescribeInstanceHealth),
			"DescribeTargetHealth":   adapt(targets.DescribeTargetHealth),
		},
	}
}

func ec2Operations(c *ec2.Client) map[string]operation {
	return map[string]operation{
		"AssociateDhcpOptions":                       adapt(c.AssociateDhcpOptions),
		"AssociateIamInstanceProfile":                adapt(c.AssociateIamInstanceProfile),
		"AssociateSubnetCidrBlock":                   adapt(c.AssociateSubnetCidrBlock),
		"AssociateVpcCidrBlock":                      adapt(c.AssociateVpcCidrBlock),
		"AttachNetworkInterface":                     adapt(c.AttachNetworkInterface),
		"AuthorizeSecurityGroupEgress":               adapt(c.AuthorizeSecurityGroupEgress),
		"AuthorizeSecurityGroupIngress":              adapt(c.AuthorizeSecurityGroupIngress),
		"CreateKeyPair":                              adapt(c.CreateKeyPair),
		"CreateLaunchTemplate":                       adapt(c.CreateLaunchTemplate),
		"CreateLaunchTemplateVersion":                adapt(c.CreateLaunchTemplateVersion),
		"CreateSecurityGroup":                        adapt(c.CreateSecurityGroup),
		"CreateSubnet":                               adapt(c.CreateSubnet),
		"CreateTags":                                 adapt(c.CreateTags),
		"CreateVpc":                                  adapt(c.CreateVpc),
		"DeleteKeyPair":                              adapt(c.DeleteKeyPair),
		"DeleteLaunchTemplate":                       adapt(c.DeleteLaunchTemplate),
		"DeleteLaunchTemplateVersions":               adapt(c.DeleteLaunchTemplateVersions),
		"DeleteSecurityGroup":                        adapt(c.DeleteSecurityGroup),
		"DeleteSubnet":                               adapt(c.DeleteSubnet),
		"DeleteTags":                                 adapt(c.DeleteTags),
		"DeleteVpc":                                  adapt(c.DeleteVpc),
		"DescribeAvailabilityZones":                  adapt(c.DescribeAvailabilityZones),
		"DescribeIamInstanceProfileAssociations":     adapt(c.DescribeIamInstanceProfileAssociations),
		"DescribeImageAttribute":                     adapt(c.DescribeImageAttribute),
		"DescribeImages":                             adapt(c.DescribeImages),
		"DescribeInstanceAttribute":                  adapt(c.DescribeInstanceAttribute),
		"DescribeInstanceStatus":                     adapt(c.DescribeInstanceStatus),
		"DescribeInstances":                          adapt(c.DescribeInstances),
		"DescribeKeyPairs":                           adapt(c.DescribeKeyPairs),
		"DescribeLaunchTemplateVersions":             adapt(c.DescribeLaunchTemplateVersions),
		"DescribeLaunchTemplates":                    adapt(c.DescribeLaunchTemplates),
		"DescribeRegions":                            adapt(c.DescribeRegions),
		"DescribeSecurityGroups":                     adapt(c.DescribeSecurityGroups),
		"DescribeSubnets":                            adapt(c.DescribeSubnets),
		"DescribeTags":                               adapt(c.DescribeTags),
		"DescribeVpcAttribute":                       adapt(c.DescribeVpcAttribute),
		"DescribeVpcs":                               adapt(c.DescribeVpcs),
		"DisassociateSubnetCidrBlock":                adapt(c.DisassociateSubnetCidrBlock),
		"DisassociateVpcCidrBlock":                   adapt(c.DisassociateVpcCidrBlock),
		"ImportKeyPair":                              adapt(c.ImportKeyPair),
		"ModifyInstanceAttribute":                    adapt(c.ModifyInstanceAttribute),
		"ModifyInstanceMetadataOptions":              adapt(c.ModifyInstanceMetadataOptions),
		"ModifyLaunchTemplate":                       adapt(c.ModifyLaunchTemplate),
		"ModifySubnetAttribute":                      adapt(c.ModifySubnetAttribute),
		"ModifyVpcAttribute":                         adapt(c.ModifyVpcAttribute),
		"ReplaceIamInstanceProfileAssociation":       adapt(c.ReplaceIamInstanceProfileAssociation),
		"RevokeSecurityGroupEgress":                  adapt(c.RevokeSecurityGroupEgress),
		"RevokeSecurityGroupIngress":                 adapt(c.RevokeSecurityGroupIngress),
		"RunInstances":                               adapt(c.RunInstances),
		"StartInstances":                             adapt(c.StartInstances),
		"StopInstances":                              adapt(c.StopInstances),
		"TerminateInstances":                         adapt(c.TerminateInstances),
		"UpdateSecurityGroupRuleDescriptionsEgress":  adapt(c.UpdateSecurityGroupRuleDescriptionsEgress),
		"UpdateSecurityGroupRuleDescriptionsIngress": adapt(c.UpdateSecurityGroupRuleDescriptionsIngress),
	}
}

func autoscalingOperations(c *autoscaling.Client) map[string]operation {
	return map[string]operation{
		"AttachLoadBalancerTargetGroups":      adapt(c.AttachLoadBalancerTargetGroups),
		"AttachLoadBalancers":                 adapt(c.AttachLoadBalancers),
		"CreateAutoScalingGroup":              adapt(c.CreateAutoScalingGroup),
		"CreateLaunchConfiguration":           adapt(c.CreateLaunchConfiguration),
		"CreateOrUpdateTags":                  adapt(c.CreateOrUpdateTags),
		"DeleteAutoScalingGroup":              adapt(c.DeleteAutoScalingGroup),
		"DeleteLaunchConfiguration":           adapt(c.DeleteLaunchConfiguration),
		"DeleteTags":                          adapt(c.DeleteTags),
		"DescribeAutoScalingGroups":           adapt(c.DescribeAutoScalingGroups),
		"DescribeLaunchConfigurations":        adapt(c.DescribeLaunchConfigurations),
		"DescribeLifecycleHooks":              adapt(c.DescribeLifecycleHooks),
		"DescribeNotificationConfigurations":  adapt(c.DescribeNotificationConfigurations),
		"DetachInstances":                     adapt(c.DetachInstances),
		"DetachLoadBalancerTargetGroups":      adapt(c.DetachLoadBalancerTargetGroups),
		"DetachLoadBalancers":                 adapt(c.DetachLoadBalancers),
		"DisableMetricsCollection":            adapt(c.DisableMetricsCollection),
		"EnableMetricsCollection":             adapt(c.EnableMetricsCollection),
		"PutNotificationConfiguration":        adapt(c.PutNotificationConfiguration),
		"ResumeProcesses":                     adapt(c.ResumeProcesses),
		"SuspendProcesses":                    adapt(c.SuspendProcesses),
		"TerminateInstanceInAutoScalingGroup": adapt(c.TerminateInstanceInAutoScalingGroup),
		"UpdateAutoScalingGroup":              adapt(c.UpdateAutoScalingGroup),
	}
}
